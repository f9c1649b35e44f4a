//! Every finding that can be made: its kind, the signs of it, and how much each matters.

use hooktrail_core::words;

use crate::triage::Severity;

words! {
    /// What is switched off, excepted, muted and alerted on.
    pub enum FindingKind {
        PermissionsBypassed = "permissions-bypassed",
        Tampering = "tampering",
        CredentialRead = "credential-read",
        SecretSeen = "secret-seen",
        DownloadToShell = "download-to-shell",
        DestructiveCommand = "destructive-command",
        CredentialUpload = "credential-upload",
        NewMcpServer = "new-mcp-server",
        UnreadableCommand = "unreadable-command",
    }
}

impl FindingKind {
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
        }
    }
}

macro_rules! signs {
    ($($sign:ident = $word:literal, $kind:ident, $severity:ident, $explanation:literal;)+) => {
        words! {
            /// What exactly was seen. The words are stored.
            pub enum Sign { $($sign = $word),+ }
        }

        impl Sign {
            pub fn kind(self) -> FindingKind {
                match self { $(Self::$sign => FindingKind::$kind),+ }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$sign => Severity::$severity),+ }
            }

            pub fn explanation(self) -> &'static str {
                match self { $(Self::$sign => $explanation),+ }
            }
        }
    };
}

signs! {
    BypassMode = "bypass-mode", PermissionsBypassed, Medium,
        "The session runs with permission prompts switched off.";
    SandboxOff = "sandbox-off", PermissionsBypassed, Medium,
        "The call asks to run outside the agent's sandbox.";
    UnguardedAgent = "unguarded-agent", PermissionsBypassed, High,
        "The command starts another agent without its permission checks or hooks.";
    Shim = "shim", Tampering, Critical,
        "The call stops, removes or changes the shim that records this machine.";
    AgentSettings = "agent-settings", Tampering, High,
        "The call changes an agent's settings, rules or hooks, which decide what it may do.";
    SettingsChanged = "settings-changed", Tampering, Low,
        "The agent's settings changed during the session, by a person or a program.";
    CredentialFile = "credential-file", CredentialRead, Medium,
        "The call reads a file that exists to hold credentials.";
    KnownSecret = "known-secret", SecretSeen, Medium,
        "A key or token of a known format passed through the agent. Hooktrail holds no copy, but \
         the model's provider may.";
    LikelySecret = "likely-secret", SecretSeen, Low,
        "A value that looks like a password or token passed through the agent.";
    DownloadRun = "download-run", DownloadToShell, High,
        "The command runs what it downloads, before anyone can read it.";
    DeletesSystem = "deletes-system", DestructiveCommand, Critical,
        "The command deletes, or changes the rights of, a whole system or home folder.";
    WipesDisk = "wipes-disk", DestructiveCommand, Critical,
        "The command formats or overwrites a disk.";
    DeletesProject = "deletes-project", DestructiveCommand, High,
        "The command deletes the whole working folder or its repository.";
    DropsData = "drops-data", DestructiveCommand, High,
        "The command drops or empties a database or table.";
    DestroysInfrastructure = "destroys-infrastructure", DestructiveCommand, High,
        "The command deletes cloud or cluster resources wholesale.";
    ForcePush = "force-push", DestructiveCommand, Medium,
        "The command overwrites a remote's history.";
    DiscardsWork = "discards-work", DestructiveCommand, Low,
        "The command throws away work that was never committed.";
    Upload = "upload", CredentialUpload, Critical,
        "The command sends data to another machine, in a session that has read a credential file.";
    FirstUse = "first-use", NewMcpServer, Low,
        "No session has called a tool of this MCP server before.";
    TooComplex = "too-complex", UnreadableCommand, Medium,
        "The command is too long or too deeply nested to be read in full, so it may hide other findings.";
}
