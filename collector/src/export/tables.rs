//! The exports' tables. They hold places in the log, so an export notices for itself what has gone.

use crate::store::Tables;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["export_gaps", "export_pending", "exports"],
    apply: |_, _| Box::pin(async { Ok(()) }),
};
