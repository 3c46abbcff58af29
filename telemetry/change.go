package telemetry

// The Action of a Change.
const (
	Create  = "create"
	Update  = "update"
	Replace = "replace"
	Delete  = "delete"
	Push    = "push" // code, or a direct resource, goes live by direct calls
	Swap    = "swap" // an edit to the template does
)

// A Change is what a sync would do to one resource, or to an output.
type Change struct {
	Resource string `json:"resource"`
	Type     string `json:"type"` // as written; "Output" for an output
	Action   string `json:"action"`
	// Uncertain says that the action may not be needed: "may replace".
	Uncertain bool     `json:"uncertain,omitempty"`
	Notes     []string `json:"notes,omitempty"`
	Edits     []Edit   `json:"edits,omitempty"`

	// Permissions and Exposure have, in words, what is added (New) or removed
	// (Old) of who may do what, and of what anyone can reach.
	Permissions []Edit `json:"permissions,omitempty"`
	Exposure    []Edit `json:"exposure,omitempty"`
	// DataLoss says what stored data the change puts at risk, and how.
	DataLoss string `json:"dataLoss,omitempty"`
}

// An Edit is one resolved value that changes. Old is empty if it is added, and
// New if it is removed. Each is plain text or else JSON, and is never cut.
type Edit struct {
	Property string `json:"property,omitempty"`
	Old      string `json:"old,omitempty"`
	New      string `json:"new,omitempty"`
	// Replaces is "yes" or "maybe" if the edit cannot be made in place.
	Replaces string `json:"replaces,omitempty"`
}
