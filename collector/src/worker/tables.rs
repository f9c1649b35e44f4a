//! The workers' tables. A row of `set_aside` goes with its record, by its foreign key.

use crate::store::Tables;

pub const TABLES: Tables = Tables {
    owner: module_path!(),
    personal: &[],
    impersonal: &["receipt_marks", "set_aside", "trusted_time"],
    apply: |_, _| Box::pin(async { Ok(()) }),
};
