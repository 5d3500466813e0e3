package kerberos

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
)

// readKeytab also returns the types of the AES keys that the keytab has for owner, best first.
func readKeytab(path string, owner principal) (*keytab.Keytab, []int32, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, failure("check the keytab's path and mode", "cannot read the keytab: %v", err)
	}
	keys := keytab.New()
	// The library's error may quote the file, keys and all.
	if decoding(func() error { return keys.Unmarshal(data) }) != nil {
		return nil, nil, failure("check it with klist -k", "%s is damaged, or is no keytab", path)
	}
	var held []int32
	others := map[string]bool{}
	for _, entry := range keys.Entries {
		if p := (principal{strings.Join(entry.Principal.Components, "/"), entry.Principal.Realm}); p == owner {
			held = append(held, entry.Key.KeyType)
		} else {
			others[p.String()] = true
		}
	}
	if len(held) == 0 {
		return nil, nil, failure("name a principal that it has", "the keytab %s has no key for %s, but for %v", path, owner, slices.Sorted(maps.Keys(others)))
	}
	usable := slices.DeleteFunc(slices.Clone(aesTypes), func(keyType int32) bool { return !slices.Contains(held, keyType) })
	if len(usable) == 0 {
		return nil, nil, unsupported("ask for a keytab with AES keys",
			"the key of %s in %s has the encryption type %s, which is not supported", owner, path, typeName(held[0]))
	}
	return keys, usable, nil
}
