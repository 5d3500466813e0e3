package handoff

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A row is one line of a record batch. The first row of a message has the field kindField.
type row struct {
	field   string
	profile int32
	key     string
	number  int64
	value   string
}

const kindField = "kind"

func byKind(all ...Message) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, m := range all {
		types[m.kind()] = reflect.TypeOf(m)
	}
	return types
}

// toRows returns the rows of m. Equal messages give equal rows.
func toRows(m Message) ([]row, error) {
	v := reflect.ValueOf(m)
	if v.Kind() != reflect.Struct || v.Type() != layouts[m.kind()] {
		return nil, fmt.Errorf("%T is not a message; pass one of the package's structs by value", m)
	}
	return appendRows([]row{{field: kindField, value: m.kind()}}, v, row{}), nil
}

// appendRows adds the rows of a message, or of a part of one. r has the columns that those share.
func appendRows(rows []row, v reflect.Value, r row) []row {
	switch v.Kind() {
	case reflect.String:
		r.value = v.String()
	case reflect.Int, reflect.Int64:
		r.number = v.Int()
	case reflect.Bool:
		if v.Bool() {
			r.number = 1
		}
	case reflect.Slice:
		if data, ok := v.Interface().([]byte); ok {
			r.value = string(data)
			break
		}
		for _, item := range v.Seq2() {
			rows = appendRows(rows, item, r)
		}
		return rows
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			r.key = key.String()
			rows = appendRows(rows, v.MapIndex(key), r)
		}
		return rows
	case reflect.Struct:
		if profile, ok := v.Interface().(Profile); ok {
			r.profile = int32(profile.ID)
		}
		for field, value := range v.Fields() {
			if r.field = field.Tag.Get("row"); r.field != "" || field.Anonymous {
				rows = appendRows(rows, value, r)
			}
		}
		return rows
	}
	return append(rows, r)
}

// fromRows returns the message in rows, or nil if this version does not know its kind.
func fromRows(rows []row) (Message, error) {
	if len(rows) == 0 || rows[0].field != kindField {
		return nil, errors.New("a message does not start with its kind")
	}
	layout, known := layouts[rows[0].value]
	if !known {
		return nil, nil
	}
	m := reflect.New(layout).Elem()
	fill(m, rows[1:])
	return m.Interface().(Message), nil
}

// fill sets the fields of a struct, and passes over rows that name none.
func fill(v reflect.Value, rows []row) {
	for field, value := range v.Fields() {
		switch name := field.Tag.Get("row"); {
		case field.Anonymous:
			fill(value, rows)
		case name == profilePrefix:
			value.Set(reflect.ValueOf(profilesIn(rows)))
		case name != "":
			for _, r := range rows {
				if r.field == name {
					take(value.Addr().Interface(), r)
				}
			}
		}
	}
}

// take sets a field, or adds to one that is a list or a map.
func take(field any, r row) {
	switch field := field.(type) {
	case *string:
		*field = r.value
	case *[]byte:
		*field = append([]byte(nil), r.value...)
	case *int:
		*field = int(r.number)
	case *bool:
		*field = r.number != 0
	case *[]string:
		*field = append(*field, r.value)
	case *[]int:
		*field = append(*field, int(r.number))
	case *map[string]string:
		put(field, r.key, r.value)
	case *map[string]int:
		put(field, r.key, int(r.number))
	case *map[string]int64:
		put(field, r.key, r.number)
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

const profilePrefix = "profile."

// profilesIn groups the rows of profiles by their profile column, in order of first mention.
func profilesIn(rows []row) (profiles []Profile) {
	byID := map[int32][]row{}
	for _, r := range rows {
		if !strings.HasPrefix(r.field, profilePrefix) {
			continue
		}
		if byID[r.profile] == nil {
			profiles = append(profiles, Profile{ID: int(r.profile)})
		}
		byID[r.profile] = append(byID[r.profile], r)
	}
	for i := range profiles {
		fill(reflect.ValueOf(&profiles[i]).Elem(), byID[int32(profiles[i].ID)])
	}
	return profiles
}
