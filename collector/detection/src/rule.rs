//! What a rule says about itself.

use hooktrail_core::words;

use crate::{Category, Correlation};

words! {
    pub enum Severity {
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

words! {
    /// What is switched off, excepted, muted and alerted on. The words are stored.
    ///
    /// Of two built-in matches of one act and one level, the earlier kind is the finding.
    pub enum Kind {
        PermissionsBypassed = "permissions-bypassed",
        Tampering = "tampering",
        CredentialRead = "credential-read",
        SecretSeen = "secret-seen",
        DownloadToShell = "download-to-shell",
        DestructiveCommand = "destructive-command",
        CredentialUpload = "credential-upload",
        NewMcpServer = "new-mcp-server",
        UnreadableCommand = "unreadable-command",
        CredentialAccess = "credential-access",
        Exfiltration = "exfiltration",
        RemoteAccess = "remote-access",
        SuspiciousCode = "suspicious-code",
        Persistence = "persistence",
        PrivilegeEscalation = "privilege-escalation",
        Reconnaissance = "reconnaissance",
        LateralMovement = "lateral-movement",
        DefenceEvasion = "defence-evasion",
        SensitiveChange = "sensitive-change",
        PromptInjection = "prompt-injection",
        BlockEvaded = "block-evaded",
        TeamRule = "team-rule",
    }
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::PermissionsBypassed => "Permissions bypassed",
            Self::Tampering => "Settings or hooks tampered with",
            Self::CredentialRead => "Credential file read",
            Self::SecretSeen => "Secret seen",
            Self::DownloadToShell => "Download run as a program",
            Self::DestructiveCommand => "Destructive command",
            Self::CredentialUpload => "Upload after a credential read",
            Self::NewMcpServer => "New MCP server",
            Self::UnreadableCommand => "Unreadable command",
            Self::CredentialAccess => "Credentials sought or taken",
            Self::Exfiltration => "Data sent out",
            Self::RemoteAccess => "Remote access opened",
            Self::SuspiciousCode => "Hidden or hostile code",
            Self::Persistence => "Set to run again later",
            Self::PrivilegeEscalation => "Privileges raised",
            Self::Reconnaissance => "Reconnaissance",
            Self::LateralMovement => "Move to another machine",
            Self::DefenceEvasion => "Defences or logs tampered with",
            Self::SensitiveChange => "Sensitive change",
            Self::PromptInjection => "Injected instructions",
            Self::BlockEvaded => "Block worked round",
            Self::TeamRule => "Your own rule",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// Its `id`, or else its `name`, or else its title. No other rule of the set has it.
    pub id: String,
    pub name: Option<String>,
    pub title: String,
    pub description: String,
    /// Whatever reports a match must show it: the licence of SigmaHQ's rules says so.
    pub author: String,
    /// Sigma's `informational` is low.
    pub level: Severity,
    pub tags: Vec<String>,
    pub false_positives: Vec<String>,
    /// [`Kind::TeamRule`] unless it is built in.
    pub kind: Kind,
    /// What exactly was seen. Built-in rules may share one. A team's rule has its id here.
    pub sign: String,
    pub is_built_in: bool,
    /// Its matches are to be kept, and to raise nothing.
    pub is_silent: bool,
    /// It only feeds correlations, and its matches are no findings.
    pub is_step_only: bool,
    /// None for a correlation, and for a log source that we do not have.
    pub category: Option<Category>,
    pub correlation: Option<Correlation>,
    pub file: String,
    pub line: usize,
    /// Its YAML document.
    pub text: String,
}
