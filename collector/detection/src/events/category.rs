//! The log sources, and the fields that each has.

use hooktrail_core::words;

words! {
    pub enum Category {
        Process = "process_creation",
        FileWrite = "file_event",
        FileRead = "file_access",
        FileDelete = "file_delete",
        Network = "network_connection",
        ToolCall = "tool_call",
        BlockedCall = "blocked_call",
        ToolOutput = "tool_output",
        Prompt = "prompt",
        Session = "session",
        Secret = "secret",
        Inventory = "inventory",
    }
}

/// Before a key of the tool's input, as in `Input.file_path`.
pub(crate) const INPUT_PREFIX: &str = "Input.";

pub(super) const COMMON: [&str; 8] =
    ["Session", "User", "Computer", "Project", "Agent", "Tool", "Mode", "Sandbox"];
#[rustfmt::skip]
const PROCESS: &[&str] = &[
    "Image", "CommandLine", "ParentImage", "ParentCommandLine", "CurrentDirectory", "Program", "Words",
    "Text", "Environment", "Wrappers", "FedBy", "Feeds", "Reads", "Writes", "Deletes", "Hosts", "Packages",
    "SendsData", "ReadsCredential", "FedByCredential", "RunsDownload", "RunsDecoded", "Sweeps", "DryRun",
    "Elsewhere",
];
#[rustfmt::skip]
const FILE: &[&str] = &[
    "TargetFilename", "Image", "Program", "Words", "Path", "IsCredential", "OutsideProject", "Content",
];
#[rustfmt::skip]
const NETWORK: &[&str] = &[
    "DestinationHostname", "DestinationIp", "DestinationPort", "Initiated", "Image", "Program", "Words",
    "Url", "SendsData", "IsLocal",
];
#[rustfmt::skip]
const TOOL_CALL: &[&str] = &["Text", "Programs", "McpServer", "McpTool", "Gaps", "TooComplex"];
#[rustfmt::skip]
const INVENTORY: &[&str] = &[
    "Kind", "Name", "Change", "Scope", "File", "Detail", "EarlierDetail", "Digest", "Traits", "Gained",
];

impl Category {
    /// The fields that an event of this category may have.
    pub fn fields(self) -> impl Iterator<Item = &'static str> {
        let own: &[&str] = match self {
            Self::Process => PROCESS,
            Self::FileWrite | Self::FileRead | Self::FileDelete => FILE,
            Self::Network => NETWORK,
            Self::ToolCall => TOOL_CALL,
            Self::BlockedCall => &["Path", "Programs"],
            Self::ToolOutput | Self::Prompt => &["Text"],
            Self::Session => &[],
            Self::Secret => &["Kind"],
            Self::Inventory => INVENTORY,
        };
        own.iter().copied().chain(COMMON)
    }

    pub(crate) fn has(self, field: &str) -> bool {
        self == Self::ToolCall && field.starts_with(INPUT_PREFIX)
            || self.fields().any(|known| known == field)
    }
}
