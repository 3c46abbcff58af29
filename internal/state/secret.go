package state

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
)

// A Secret can tell whether a value is the one that was deployed, and no more.
type Secret struct {
	Salt string `json:"salt"`
	Hash []byte `json:"hash"`
}

// NewSecret hashes a value with a new salt.
func NewSecret(value string) Secret {
	salt := rand.Text()
	return Secret{salt, slowHash(value, salt)}
}

// Is reports whether value is the secret's.
func (s Secret) Is(value string) bool {
	return len(s.Hash) > 0 && bytes.Equal(s.Hash, slowHash(value, s.Salt))
}

func slowHash(value, salt string) []byte {
	const rounds = 600_000 // part of the record's format
	// It fails only under FIPS rules, and no hash then means a deploy.
	hash, _ := pbkdf2.Key(sha256.New, value, []byte(salt), rounds, sha256.Size)
	return hash
}
