// Package exchange moves blocks of distributed arrays between ranks. It is the
// engine under transposes, halos, gathers and the passes of a transform.
//
// Three concerns are kept apart:
//
//   - Listing. A [Pattern] says by arithmetic alone which blocks each rank sends and receives.
//   - Placement. A near block, which stays on its rank or (under [Shm]) on its node, is stored
//     where it will be loaded. A far block is stored in a send buffer and loaded from a receive
//     buffer, and a wire, one for each [Method], moves the bytes between the two.
//   - Copying. A [Move] copies between fields and those places. A [Route] copies nothing:
//     it shows the places to the passes of a transform, which load and store there.
//
// Both are state machines on the rank's progress engine, so nothing blocks but
// the calls that say so. A constructor's errors start with the name of the package
// that called it.
package exchange
