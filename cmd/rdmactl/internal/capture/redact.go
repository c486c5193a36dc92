package capture

import (
	"cmp"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// redactor replaces whatever is not known to be harmless. It never looks for
// identifiers: a value is kept only if it has a form that is listed here, so one
// that nobody has thought of is replaced. Equal values get equal stand-ins. Those
// are numbered and not hashed, so a guess cannot be tried against them.
type redactor struct {
	// off keeps everything.
	off     bool
	numbers map[string]map[string]int
	// names has the stand-in of each name that has been replaced, for free text.
	names map[string]string
	// phrases are those names that have several words, the longest first.
	phrases []string
}

func newRedactor(off bool) *redactor {
	return &redactor{off: off, numbers: map[string]map[string]int{}, names: map[string]string{}}
}

// form is compiled on first use, so that other commands do not pay for it.
type form func() *regexp.Regexp

func lazy(pattern string) form {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func whole(pattern string) form { return lazy(`^(?:` + pattern + `)$`) }

func (f form) fits(value string) bool { return f().MatchString(value) }

const pciAddress = `[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`

var (
	// plainName is a name that a driver or udev has made from a number or a slot. udev's
	// names from a MAC address or a GUID have an x, which this lacks.
	plainName = whole(`(mlx[45]_(bond_|ib)?|bnxt_re(_bond)?|ionic_|efa_|hfi1_|irdma|i40iw|qib|qedr|erdma_|mana_|hns_|cxgb4_|rxe|siw|smi|eth|ib|bond|rdma|uverbs|hwmon)\d{1,4}` +
		`|(en|ib|roce|iw|op|rdma)((np|[Ppsfodv])\d{1,3}){1,7}`)
	// plainPart is a part of a path that the kernel has made from numbers.
	plainPart = whole(pciAddress + `|pci[0-9a-f]{4,8}:[0-9a-f]{2}|\d{1,4}|temp\d{1,3}_(input|label|crit)|(mlx[45]_core|bnxt_en|ionic|ice|i40e|idpf|mana)\.(sf|rdma|roce|iwarp|eth|ib)\.\d{1,5}`)
	// symbol is a name from a driver's source: its own, or that of a counter.
	symbol = whole(`[\w\[\]. -]{1,64}`)
	// plainNumber is too short to be an identifier, and may have a unit.
	plainNumber  = whole(pciAddress + `|-?\d{1,3}(\.\d{1,3})?(%|[GWCmsh]|ms)?|0x[0-9a-f]{1,2}`)
	workloadKind = whole(`pod|slurm_job|pbs_job|container|systemd_unit|process|other`)
)

// number returns the same number for the same value of a kind, counting from 1.
func (r *redactor) number(kind, value string) int {
	if r.numbers[kind] == nil {
		r.numbers[kind] = map[string]int{}
	}
	known := r.numbers[kind]
	if known[value] == 0 {
		known[value] = len(known) + 1
	}
	return known[value]
}

// alias returns a stand-in such as "user1".
func (r *redactor) alias(kind, value string) string {
	if r.off || value == "" {
		return value
	}
	alias := kind + strconv.Itoa(r.number(kind, value))
	if !plainNumber.fits(value) {
		r.remember(value, alias)
	}
	return alias
}

// remember has texts show a stand-in for a name.
func (r *redactor) remember(name, standIn string) {
	if r.names[name] == "" && strings.Contains(name, " ") {
		r.phrases = append(r.phrases, name)
		slices.SortFunc(r.phrases, func(a, b string) int { return len(b) - len(a) })
	}
	r.names[name] = standIn
	r.names[standIn] = cmp.Or(r.names[standIn], standIn) // A phrase's stand-in is then read as a word.
}

// keep returns a value that has a form, and a stand-in for any other.
func (r *redactor) keep(f form, value string) string {
	if f.fits(value) {
		return value
	}
	return r.alias("value", value)
}

// name is for devices and network interfaces.
func (r *redactor) name(name string) string {
	if r.off || pathWords[name] || plainPart.fits(name) || plainName.fits(name) {
		return name
	}
	return r.alias("name", name)
}

func (r *redactor) nameList(names string) string {
	return strings.Join(each(strings.Fields(names), r.name), " ")
}

// symbolDirs are the directories whose entries are named in a driver's source.
var symbolDirs = setOf("counters counters_ext hw_counters drivers")

// path is for a path in sysfs.
func (r *redactor) path(name string) string {
	parts := strings.Split(name, "/")
	last := len(parts) - 1
	if last > 0 && symbolDirs[parts[last-1]] && symbol.fits(parts[last]) {
		return strings.Join(each(parts[:last], r.name), "/") + "/" + parts[last]
	}
	return strings.Join(each(parts, r.name), "/")
}

// id returns the stand-in for a GUID, or for the lower half of an address. Zero means none, and stays.
func (r *redactor) id(id []byte) []byte {
	const locallyAdministered = 0x02 << 56
	if binary.BigEndian.Uint64(id) == 0 {
		return id
	}
	return binary.BigEndian.AppendUint64(nil, locallyAdministered|uint64(r.number("id", string(id))))
}

func (r *redactor) guid(text string) string {
	id, err := hex.DecodeString(strings.ReplaceAll(text, ":", ""))
	if err != nil || len(id) != 8 {
		return r.alias("value", text)
	}
	id = r.id(id)
	return fmt.Sprintf("%x:%x:%x:%x", id[:2], id[2:4], id[4:6], id[6:])
}

func (r *redactor) gid(text string) string {
	gid, err := netip.ParseAddr(text)
	if err != nil {
		return r.alias("value", text)
	}
	return r.address(gid).StringExpanded()
}

// address keeps an address's kind, and which addresses share a subnet prefix or a GUID.
func (r *redactor) address(a netip.Addr) netip.Addr {
	b := a.As16()
	if a.Unmap().Is4() {
		standIn := uint32(198<<24 | 18<<16) // This range is reserved for benchmarks.
		if a.IsLinkLocalUnicast() {
			standIn = 169<<24 | 254<<16
		}
		binary.BigEndian.PutUint32(b[12:], standIn+uint32(r.number("ipv4", string(b[12:]))))
		if a.Is4() {
			return netip.AddrFrom16(b).Unmap()
		}
		return netip.AddrFrom16(b)
	}
	const linkLocal, uniqueLocal = 0xfe80 << 48, 0xfd00 << 48
	if prefix := binary.BigEndian.Uint64(b[:8]); prefix != 0 && prefix != linkLocal {
		kind := uint64(uniqueLocal)
		if a.IsLinkLocalUnicast() {
			kind = linkLocal
		}
		binary.BigEndian.PutUint64(b[:8], kind|uint64(r.number("prefix", string(b[:8]))))
	}
	copy(b[8:], r.id(b[8:]))
	return netip.AddrFrom16(b)
}

// lid keeps the two values that mean no LID.
func (r *redactor) lid(text string) string {
	if text == "0x0" || text == "0xffff" {
		return text
	}
	return fmt.Sprintf("%#x", r.number("lid", text))
}

// key returns the stand-in for a workload's name.
func (r *redactor) key(kind model.WorkloadKind, key string) string {
	if r.off || kind == model.Host.Kind {
		return key
	}
	return r.alias("job", string(kind)+"/"+key)
}

// label is for a workload's label, such as "slurm_job/4711".
func (r *redactor) label(label string) string {
	kind, key, _ := strings.Cut(label, "/")
	if !workloadKind.fits(kind) {
		return r.alias("job", label)
	}
	redacted := kind + "/" + r.key(model.WorkloadKind(kind), key)
	r.remember(label, redacted)
	return redacted
}

func (r *redactor) account(a model.Account) model.Account {
	if r.off {
		return a
	}
	redacted := model.Account{
		UserID: a.UserID, UserName: r.alias("user", a.UserName), SlurmAccount: r.alias("account", a.SlurmAccount),
		Partition: r.alias("partition", a.Partition), ArrayID: r.alias("array", a.ArrayID),
	}
	if a.UserID != "" && a.UserID != "0" { // Root's services are not shown as anybody's.
		const firstUser = 60000
		redacted.UserID = strconv.Itoa(firstUser + r.number("uid", a.UserID))
	}
	return redacted
}

// wordList has the words of drivers' messages and of our own, in lower case.
//
//go:embed words.txt
var wordList string

var (
	commonWords = sync.OnceValue(func() map[string]bool { return setOf(wordList) })
	// token is a word, or anything else that has no space, bracket or quote in it, without a stop at its end.
	token = lazy(`[^\s()\[\],;="\x60]*[^\s()\[\],;="\x60.:]`)
	// identifying are the words after which even a short number or a common word is a name.
	identifying = setOf("uid account partition array lid serial sn comm vlan")
	// coded are the words after which a longer number is one of the firmware's error codes.
	coded     = setOf("synd ext_synd syndrome")
	errorCode = whole(`0x[0-9a-f]{1,8}`)
)

// text keeps the common words, short numbers and plain names of a line, and has * for all else.
func (r *redactor) text(line string) string {
	if r.off {
		return line
	}
	for _, phrase := range r.phrases {
		line = strings.ReplaceAll(line, phrase, r.names[phrase])
	}
	var previous string
	return token().ReplaceAllStringFunc(line, func(word string) string {
		isName, isCode := identifying[previous], coded[previous] && errorCode.fits(word)
		previous = strings.ToLower(word)
		switch {
		case r.names[word] != "":
			return r.names[word]
		case isCode, !isName && (commonWords()[previous] || plainNumber.fits(word) || plainName.fits(word)):
			return word
		default:
			return "*"
		}
	})
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func each[T any](values []T, change func(T) T) []T {
	changed := make([]T, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}
