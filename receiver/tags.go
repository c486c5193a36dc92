package receiver

import (
	"slices"

	"go.uber.org/zap"

	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

// doubtfulTags has the keys of a string of tags that may not be reported as their writer meant.
type doubtfulTags struct{ renamed, joined []string }

// adoptText renames the reserved keys of tags that were written as one string.
func adoptText(set tags.Set) doubtfulTags {
	renamed := newKeyChecker().RenameReserved(set)
	return doubtfulTags{renamed: renamed, joined: set.Joined()}
}

func (c *Config) warnOfTags(log *zap.Logger) {
	renamed, joined := c.doubtfulTags.renamed, c.doubtfulTags.joined
	for _, d := range c.DeviceTags {
		renamed, joined = slices.Concat(renamed, d.doubtfulTags.renamed), slices.Concat(joined, d.doubtfulTags.joined)
	}
	if len(renamed) > 0 {
		log.Warn(`Some tags have reserved keys, so they are reported with the prefix "`+tags.RenamedPrefix+`"`, zap.Strings("keys", renamed))
	}
	if len(joined) > 0 {
		log.Warn("Some tags have values that look like further tags, and each is reported as one value",
			zap.String("remedy", "if they are several tags, separate them with commas, as in a=1,b=2"), zap.Strings("keys", joined))
	}
}
