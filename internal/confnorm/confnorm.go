// Package confnorm rewrites a configuration as people type it into the form that the
// Collector decodes, or says why it cannot.
//
// The Collector's decoder takes no hooks of ours. So Normalize walks the values beside
// the type that they are meant for, and applies the hooks before that decoder runs:
//
//	count: "8"                  count: 8
//	enabled: no                 enabled: false
//	enabled:             ──>    (the default)
//	flap_window: 1d             flap_window: 24h
//	include: mlx5_0,mlx5_1      include: [mlx5_0, mlx5_1]
package confnorm

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-viper/mapstructure/v2"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/xconfmap"
)

// Normalize rewrites conf for decoding into a T. It reports every key that T lacks.
func Normalize[T any](conf *confmap.Conf) error {
	section, err := normalizeSection(xconfmap.ToStringMapRaw(conf), reflect.TypeFor[T](), "")
	if err != nil {
		return err
	}
	for key := range conf.ToStringMap() {
		conf.Delete(key)
	}
	return conf.Merge(confmap.NewFromStringMap(section))
}

func normalize(raw any, to reflect.Type, path string) (any, error) {
	// A value from ${env:NAME} keeps its text, in case it is meant for a string.
	value := raw
	if expanded, ok := raw.(xconfmap.ExpandedValue); ok {
		value = expanded.Value
	}
	section, isSection := value.(map[string]any)
	switch {
	case to.Kind() == reflect.String || to.Kind() == reflect.Pointer || to.Kind() == reflect.Map:
		return raw, nil
	case value == nil:
		return nil, nil
	case to.Kind() == reflect.Struct && isSection:
		return normalizeSection(section, to, path+confmap.KeyDelimiter)
	case to.Kind() == reflect.Struct:
		return nil, fmt.Errorf("%s is %v: it is a section, with keys such as %s", path, value, firstKeys(to))
	case to.Kind() == reflect.Slice:
		return normalizeList(value, to.Elem(), path)
	}
	clean, err := mapstructure.DecodeHookExec(scalarHooks, reflect.ValueOf(value), reflect.Zero(to))
	if err != nil {
		return nil, fmt.Errorf("%s is %q: %w", path, fmt.Sprint(value), err)
	}
	return clean, nil
}

func normalizeSection(section map[string]any, to reflect.Type, prefix string) (map[string]any, error) {
	fields, clean := fieldsOf(to), map[string]any{}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(section)) {
		field, known := fields[key]
		if !known {
			errs = append(errs, fmt.Errorf("has invalid keys: %s%s; the nearest is %s", prefix, key, nearest(key, fields)))
			continue
		}
		value, err := normalize(section[key], field, prefix+key)
		if errs = append(errs, err); value != nil { // A blank value keeps the default.
			clean[key] = value
		}
	}
	return clean, errors.Join(errs...)
}

// normalizeList takes one item for a list of one. It splits text at commas, unless
// that is an item of a list of plain strings, such as a path.
func normalizeList(value any, item reflect.Type, path string) ([]any, error) {
	items, isList := []any{value}, reflect.TypeOf(value).Kind() == reflect.Slice
	if isList {
		items = nil
		for _, element := range reflect.ValueOf(value).Seq2() {
			items = append(items, element.Interface())
		}
	}
	splits := item.Kind() == reflect.String && (!isList || reflect.PointerTo(item).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()))
	clean := []any{}
	var errs []error
	for i, raw := range items {
		if text, ok := textOf(raw); ok && splits && (text != "" || !isList) {
			clean = append(clean, split(text)...)
			continue
		}
		value, err := normalize(raw, item, fmt.Sprint(path, confmap.KeyDelimiter, i))
		clean, errs = append(clean, value), append(errs, err)
	}
	return clean, errors.Join(errs...)
}

func textOf(raw any) (string, bool) {
	if expanded, ok := raw.(xconfmap.ExpandedValue); ok {
		return expanded.Original, true
	}
	text, ok := raw.(string)
	return text, ok
}

// listItem runs to the next comma that is not within brackets or braces.
var listItem = regexp.MustCompile(`(?:\[[^\]]*\]|\{[^}]*\}|[^,])+`)

func split(text string) (items []any) {
	for _, item := range listItem.FindAllString(text, -1) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// fieldsOf returns the type of each key of a section.
func fieldsOf(section reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range section.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("mapstructure"), ","); {
		case option == "squash":
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

func firstKeys(section reflect.Type) string {
	keys := slices.Sorted(maps.Keys(fieldsOf(section)))
	return strings.Join(keys[:min(len(keys), 3)], ", ")
}

// nearest prefers the same key one level down, since a line often lacks its indent.
func nearest(key string, fields map[string]reflect.Type) string {
	var below []string
	for name, field := range fields {
		if field.Kind() == reflect.Struct && fieldsOf(field)[key] != nil {
			below = append(below, name+confmap.KeyDelimiter+key)
		}
	}
	if len(below) > 0 {
		slices.Sort(below)
		return strings.Join(below, " or ")
	}
	distance := func(other string) int { return levenshtein.ComputeDistance(strings.ToLower(key), other) }
	return slices.MinFunc(slices.Sorted(maps.Keys(fields)), func(a, b string) int { return distance(a) - distance(b) })
}
