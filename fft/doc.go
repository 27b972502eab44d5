// Package fft computes distributed 3D Fourier, cosine and sine transforms.
//
// A [Plan] is made once, by all ranks together, and then runs without allocating.
// Its two type parameters are the element types of the physical and the spectral
// fields, and choose the transform:
//
//	fft.New[float64, complex128]     real to complex, keeping half the spectrum
//	fft.New[complex128, complex128]  complex to complex
//	fft.New[float64, float64]        real to real, with no Fourier axis
//
// and likewise with float32 and complex64.
//
// Physical fields are X pencils and spectra Z pencils, or the other way round.
// Forward uses exp(-2πi·jk/n) and Backward the opposite sign. Modes are in natural
// order, zero first, and neither direction scales unless [Config.Scale] says so.
// These are the conventions of 2DECOMP&FFT and FFTW.
package fft
