package sync

// WatchBy is Watch with a clock of the test's own.
var WatchBy = watchBy
