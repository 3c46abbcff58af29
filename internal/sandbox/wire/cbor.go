package wire

import (
	"encoding/json"

	"github.com/aws/smithy-go/encoding/cbor"
)

// cborToJSON respells a request's body, since the SDK cannot decode an input.
// It serves the calls that have no times, bytes or negative whole numbers.
func cborToJSON(body []byte) ([]byte, error) {
	value, err := cbor.Decode(body)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
