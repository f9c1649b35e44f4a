//! Every bound on rules and on the work that they cause. `docs/rules.md` states them for users.

pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Of all of a team's files together.
pub const MAX_TOTAL_BYTES: usize = 32 << 20;
pub const MAX_FOLDER_DEPTH: usize = 16;
/// Of a team's own rules.
pub const MAX_RULES: usize = 5_000;
/// It is a key in the database.
pub const MAX_ID_BYTES: usize = 1_024;
pub const MAX_VALUES_IN_RULE: usize = 10_000;
/// Of the filters that apply to one rule, and of the correlations that name it.
pub const MAX_USES_OF_RULE: usize = 64;
/// Of one value or regular expression. A repetition counts as if it were written out.
pub const MAX_PATTERN_SIZE: usize = 8_192;
/// Of all the regular expressions and wildcard patterns of a team's rules. It bounds their memory.
pub const MAX_TOTAL_PATTERN_SIZE: usize = 1 << 20;

/// A longer field is cut, and the record counts as not checked whole.
pub const MAX_FIELD_BYTES: usize = 256 << 10;
/// Of one rule in one record.
pub const MAX_MATCHES: usize = 64;
/// For one record, in bytes of a field times the size of the patterns that read it. The catalogue
/// and the team's rules have this much each, so neither can starve the other.
pub const WORK_FOR_A_RECORD: usize = 1 << 27;

/// That a correlation looks at, on each side of a new hit.
pub const MAX_HITS: usize = 2_000;
/// It is well below [`MAX_HITS`], so that the hits in view show an episode that is under way.
pub const MAX_THRESHOLD: u64 = 1_000;
pub const MAX_STEPS: usize = 16;
pub const MAX_TIMESPAN_SECONDS: u64 = 30 * 24 * 3600;
