//! Many rows in few statements, which is several times faster than row by row on both engines.

use super::{Db, Engine, Param};

/// `row![a, b, c]` makes one row for an [`Insert`].
#[macro_export]
macro_rules! row {
    ($($value:expr),+ $(,)?) => { [$($crate::store::Param::from($value)),+] };
}

/// SQLite statements take this many rows, so that only these few are ever prepared.
const SQLITE_ROW_COUNTS: [usize; 4] = [128, 32, 6, 1];

pub struct Insert {
    target: &'static str,
    on_conflict: &'static str,
    width: usize,
    values: Vec<Param>,
}

impl Insert {
    /// `target` is the table and its columns: `"people (name, folded)"`.
    pub fn into(target: &'static str) -> Self {
        Self { target, on_conflict: "", width: target.split(',').count(), values: Vec::new() }
    }

    /// A whole `ON CONFLICT …` clause. On Postgres no two rows may then share the key.
    pub fn on_conflict(self, clause: &'static str) -> Self {
        Self { on_conflict: clause, ..self }
    }

    /// # Panics
    /// If the row does not have one value for each column.
    pub fn push(&mut self, row: impl IntoIterator<Item = Param>) {
        let before = self.values.len();
        self.values.extend(row);
        assert_eq!(self.values.len() - before, self.width, "columns of {}", self.target);
    }

    pub async fn run(self, db: &mut Db) -> sqlx::Result<()> {
        match db.engine() {
            _ if self.values.is_empty() => Ok(()),
            Engine::Sqlite => self.run_as_value_lists(db).await,
            Engine::Postgres => self.run_as_arrays(db).await,
        }
    }

    async fn run_as_value_lists(self, db: &mut Db) -> sqlx::Result<()> {
        let row = format!("({})", vec!["?"; self.width].join(","));
        let mut values = self.values.into_iter();
        for count in SQLITE_ROW_COUNTS {
            while values.len() >= count * self.width {
                let rows = vec![row.as_str(); count].join(",");
                let text =
                    format!("INSERT INTO {} VALUES {rows} {}", self.target, self.on_conflict);
                db.run_rendered(text, values.by_ref().take(count * self.width).collect()).await?;
            }
        }
        Ok(())
    }

    async fn run_as_arrays(self, db: &mut Db) -> sqlx::Result<()> {
        let mut columns: Vec<Param> = self.values[..self.width].iter().map(empty_array).collect();
        for (index, value) in self.values.into_iter().enumerate() {
            match (&mut columns[index % self.width], value) {
                (Param::Ints(column), Param::Int(value)) => column.push(value),
                (Param::Bools(column), Param::Bool(value)) => column.push(value),
                (Param::Texts(column), Param::Text(value)) => column.push(value),
                (Param::ByteStrings(column), Param::Bytes(value)) => column.push(value),
                _ => return Err(sqlx::Error::Encode("a column changes its type".into())),
            }
        }
        let arrays: Vec<String> = (1..=self.width).map(|number| format!("${number}")).collect();
        let Self { target, on_conflict, .. } = self;
        let text = format!(
            "INSERT INTO {target} SELECT * FROM unnest({}) {on_conflict}",
            arrays.join(",")
        );
        db.run_rendered(text, columns).await.map(drop)
    }
}

fn empty_array(of: &Param) -> Param {
    match of {
        Param::Int(_) | Param::Ints(_) => Param::Ints(Vec::new()),
        Param::Bool(_) | Param::Bools(_) => Param::Bools(Vec::new()),
        Param::Text(_) | Param::Texts(_) => Param::Texts(Vec::new()),
        Param::Bytes(_) | Param::ByteStrings(_) => Param::ByteStrings(Vec::new()),
    }
}
