package artifact

// A KeyChoice steers a deploy, which acts only where a location has changed.
type KeyChoice int

// The choices, each stronger than those before it.
const (
	// ByContent names the content by its hash.
	ByContent KeyChoice = iota
	// Rotate changes the location even if the content is the same, so that
	// CloudFormation writes it again.
	Rotate
	// Keep leaves the deployed location, whatever the content is now.
	Keep
)
