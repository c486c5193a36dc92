package deploy

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

var (
	// markdownLink finds a link that stays within the project.
	markdownLink = regexp.MustCompile(`\]\(([^:)]+)\)`)
	// mention finds a page of the manual in a comment, a message or a rule.
	mention = regexp.MustCompile(`\bdocs/[\w-]+\.md(#[\w-]+)?`)

	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// assertExists checks a path, which may end in an anchor. from is the file that names it.
func assertExists(t *testing.T, from, target string) {
	t.Helper()
	path, anchor, _ := strings.Cut(target, "#")
	_, err := os.Stat(path)
	if assert.NoError(t, err, from) && anchor != "" {
		assert.Contains(t, anchors(read(t, path)), anchor, "%s leads to %s", from, target)
	}
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob(harness.Path(t, "docs/*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	readme := harness.Path(t, "README.md")
	for _, page := range pages {
		assert.Contains(t, read(t, readme), "(docs/"+filepath.Base(page)+")", "the README's list of pages")
	}

	for _, page := range append(pages, readme, harness.Path(t, "CHANGELOG.md"), harness.Path(t, "test/lab/simnic/README.md")) {
		for _, link := range markdownLink.FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			if strings.HasPrefix(link[1], "#") {
				target = page + link[1]
			}
			assertExists(t, page, target)
		}
	}
}

func TestEveryMentionOfTheManualLeadsSomewhere(t *testing.T) {
	mentioned := map[string]string{}
	for _, dir := range []string{"cmd", "deploy", "examples", "internal", "receiver", "test"} {
		require.NoError(t, filepath.WalkDir(harness.Path(t, dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			for _, target := range mention.FindAllString(read(t, path), -1) {
				mentioned[target] = path
			}
			return nil
		}))
	}
	require.NotEmpty(t, mentioned)
	for target, from := range mentioned {
		assertExists(t, from, harness.Path(t, target))
	}
}
