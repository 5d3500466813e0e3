package anyjob

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/bobbin/bobbin/yarn"
)

// FingerprintOf hashes a description of a job, which must be plain data. Run keys store the result.
func FingerprintOf(description any) string {
	data, _ := json.Marshal(description) // plain data cannot fail
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// ContentOf stands for a staged file in such a description. The cache names a
// file by its content. One that is used in place is known by its time.
func ContentOf(source url.URL, staged yarn.LocalResource) string {
	if staged.URL.Path == source.Path {
		return fmt.Sprint(staged.URL.Path, " ", staged.Modified.UnixMilli())
	}
	return staged.URL.Path
}
