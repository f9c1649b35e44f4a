//! Why there is no rule, and what to know before taking one.

hooktrail_core::words! {
    pub enum Obstacle {
        Unread = "unread",
        OtherAgent = "other-agent",
        HookAsks = "hook-asks",
        RuleAsks = "rule-asks",
        NoneApproved = "none-approved",
        NoRuleForTool = "no-rule-for-tool",
        AskedAnyway = "asked-anyway",
        Protected = "protected",
        AlwaysAsks = "always-asks",
        Unchecked = "unchecked",
        NotPlain = "not-plain",
        TooBroad = "too-broad",
        Untried = "untried",
    }
}

hooktrail_core::words! {
    /// The gravest come first.
    pub enum Warning {
        Privileged = "privileged",
        RunsCode = "runs-code",
        Destroys = "destroys",
        Network = "network",
        Installs = "installs",
        HiddenFiles = "hidden-files",
        OutsideProject = "outside-project",
        AnyArguments = "any-arguments",
        AnyInput = "any-input",
        RunsProjectCode = "runs-project-code",
        LeavesSandbox = "leaves-sandbox",
    }
}

impl Obstacle {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Unread => "The input was withheld, cut or redacted, or has expired.",
            Self::OtherAgent => "Only the rules of Claude Code and Codex are understood.",
            Self::HookAsks => "A hook asked for these prompts, and no allow rule overrides it.",
            Self::RuleAsks => {
                "A rule on the device asks for these prompts, and no allow rule overrides it. The \
                 inventory lists it."
            }
            Self::NoneApproved => "Nobody has approved any of these.",
            Self::NoRuleForTool => "The agent has no allow rule for this tool.",
            Self::AskedAnyway => {
                "These calls need no allow rule. An ask rule or a setting causes the prompts."
            }
            Self::Protected => "Claude Code asks before it changes this file, whatever the rules.",
            Self::AlwaysAsks => {
                "Claude Code asks about a subshell, a background job, and git or a write after cd, \
                 whatever the rule for the command."
            }
            Self::Unchecked => {
                "Claude Code cannot check these commands, for a variable or substitution for \
                 example. Only their exact text could be allowed, and it is long or varies."
            }
            Self::NotPlain => {
                "Codex does not look into a command that has a redirect, variable, wildcard or \
                 subshell, so no rule matches it."
            }
            Self::TooBroad => "A rule that serves these could let any code run, or any subcommand.",
            Self::Untried => "We cannot tell which rule the agent would accept for these.",
        }
    }
}

impl Warning {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Privileged => "It lets the agent act as another user, such as root.",
            Self::RunsCode => {
                "It starts a shell, an interpreter or another runner, which can do anything that \
                 its code says."
            }
            Self::Destroys => "It can delete, overwrite or publish work.",
            Self::Network => "It can send data to other machines.",
            Self::Installs => "It installs packages, whose scripts then run.",
            Self::HiddenFiles => "It covers hidden files, which often hold credentials.",
            Self::OutsideProject => "It reaches outside the project.",
            Self::AnyArguments => "It allows the command with any arguments.",
            Self::AnyInput => "It allows the tool with any input.",
            Self::RunsProjectCode => "It runs the project's own code, which the agent can edit.",
            Self::LeavesSandbox => "Codex runs what a rule allows outside its sandbox.",
        }
    }

    /// The others hold for most useful rules.
    pub fn is_grave(self) -> bool {
        self < Self::RunsProjectCode
    }
}
