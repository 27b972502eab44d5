// Package number converts between the element types of fields, which Go's
// generics cannot do across real and complex, and has other small arithmetic.
package number

// Elem is decomp.Elem.
type Elem interface {
	float32 | float64 | complex64 | complex128
}

// IsReal reports whether T has no imaginary part.
func IsReal[T Elem]() bool { return Narrow[T](1i) == 0 }

// RealBytes returns the size of T's real part.
func RealBytes[T Elem]() int {
	switch any(T(0)).(type) {
	case float32, complex64:
		return 4
	}
	return 8
}

// Narrow rounds a value to T, and drops its imaginary part if T is real.
func Narrow[T Elem](value complex128) (t T) {
	switch p := any(&t).(type) {
	case *float32:
		*p = float32(real(value))
	case *float64:
		*p = real(value)
	case *complex64:
		*p = complex64(value)
	case *complex128:
		*p = value
	}
	return t
}

// Widen converts a value exactly.
func Widen[T Elem](value T) (z complex128) {
	switch v := any(value).(type) {
	case float32:
		z = complex(float64(v), 0)
	case float64:
		z = complex(v, 0)
	case complex64:
		z = complex128(v)
	case complex128:
		z = v
	}
	return z
}

// Squared returns the square of a value's modulus.
func Squared[T Elem](value T) float64 {
	z := Widen(value)
	return real(z)*real(z) + imag(z)*imag(z)
}

// CeilDiv returns a/b, rounded up. a must not be negative, and b must be positive.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
