// Package cpu shares the machine's cores between builds and calls to AWS.
package cpu

import "runtime"

// Cores returns how many cores the process may use.
func Cores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// AddSpareThreads lets more goroutines run at once than builds keep busy. With
// none to spare, Go looks for replies only every 10 ms, and queues them behind the
// builds. It does nothing under a CPU quota, or a GOMAXPROCS that is not the default.
func AddSpareThreads() {
	const spare = 6
	if cores := runtime.NumCPU(); cores == runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(cores + spare)
	}
}
