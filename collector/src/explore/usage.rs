//! How often each entity was used, by whom and since when, among the calls that a caller may see.

use std::collections::HashMap;

use crate::identity::Scope;
use crate::sql;
use crate::store::{Db, Sql};
use crate::views::actions::EntityKind;

pub const PAGE_ROWS: usize = 100;

#[derive(Clone, Copy)]
pub struct Survey {
    pub scope: Scope,
    pub kind: EntityKind,
}

#[derive(sqlx::FromRow)]
pub struct Usage {
    pub name: String,
    pub calls: i64,
    /// Of all calls that are kept, whatever the period.
    pub first_us: i64,
    pub last_us: i64,
    /// The busiest come first.
    #[sqlx(skip)]
    pub people: Vec<String>,
}

#[derive(sqlx::FromRow)]
struct UseByPerson {
    name: String,
    person: Option<String>,
}

impl Survey {
    pub async fn count_new(self, db: &mut Db, since_us: i64) -> sqlx::Result<i64> {
        let query = "SELECT COUNT(*) FROM (?) AS sights WHERE first_us >= ?";
        db.value(sql!(query, self.first_sights(), since_us)).await
    }

    /// One page and, if there are more, one more row. New ones come newest first, and otherwise the
    /// most used.
    pub async fn list(
        self,
        db: &mut Db,
        since_us: i64,
        only_new: bool,
        page: u32,
    ) -> sqlx::Result<Vec<Usage>> {
        let query = sql!(
            "SELECT used.name, calls, first_us, last_us
             FROM (SELECT e.name, COUNT(DISTINCT x.item_id) AS calls, MAX(x.time_us) AS last_us
                   ? AND x.time_us >= ? GROUP BY e.name) AS used
             JOIN (?) AS sights ON sights.name = used.name
             WHERE ? ORDER BY ? DESC, used.name LIMIT ? OFFSET ?",
            self.sightings(),
            since_us,
            self.first_sights(),
            if only_new { sql!("first_us >= ?", since_us) } else { sql!("TRUE") },
            if only_new { sql!("first_us") } else { sql!("calls") },
            PAGE_ROWS as i64 + 1,
            i64::from(page) * PAGE_ROWS as i64,
        );
        let mut usages: Vec<Usage> = db.all(query).await?;

        let mut people = self.people(db, &usages, since_us).await?;
        for usage in &mut usages {
            usage.people = people.remove(&usage.name).unwrap_or_default();
        }
        Ok(usages)
    }

    async fn people(
        self,
        db: &mut Db,
        usages: &[Usage],
        since_us: i64,
    ) -> sqlx::Result<HashMap<String, Vec<String>>> {
        let query = sql!(
            "SELECT used.name, p.name AS person
             FROM (SELECT e.name, x.session_id, COUNT(*) AS calls
                   ? AND x.time_us >= ? AND e.name ? GROUP BY e.name, x.session_id) AS used
             JOIN sessions s ON s.id = used.session_id LEFT JOIN people p ON p.id = s.person_id
             GROUP BY used.name, p.name ORDER BY SUM(calls) DESC, p.name",
            self.sightings(),
            since_us,
            Sql::in_texts(usages.iter().map(|usage| usage.name.as_str())),
        );

        let mut people: HashMap<String, Vec<String>> = HashMap::new();
        for UseByPerson { name, person } in db.all(query).await? {
            people.entry(name).or_default().push(person.unwrap_or_else(|| "unknown".to_owned()));
        }
        Ok(people)
    }

    /// `FROM … WHERE …` for calls' sightings `x` of entities `e`. One person's are found from their
    /// sessions, and everyone's from the entities.
    fn sightings(self) -> Sql {
        match self.scope {
            Scope::Everyone => sql!(
                "FROM entities e CROSS JOIN sightings x
                 WHERE e.kind = ? AND x.entity_id = e.id AND x.item_id + 0 > 0",
                self.kind as i64,
            ),
            Scope::Person(id) => sql!(
                "FROM sessions s CROSS JOIN tool_calls c CROSS JOIN sightings x CROSS JOIN entities e
                 WHERE s.person_id = ? AND c.session_id = s.id AND x.item_id = c.id AND x.kind = ?
                   AND e.id = x.entity_id",
                id,
                self.kind as i64,
            ),
        }
    }

    /// A query for each `name` and its `first_us`. A member's says nothing of anybody else's work.
    fn first_sights(self) -> Sql {
        match self.scope {
            Scope::Everyone => sql!(
                "SELECT e.name, MIN((SELECT time_us FROM sightings
                                     WHERE entity_id = e.id AND item_id + 0 > 0
                                     ORDER BY time_us LIMIT 1)) AS first_us
                 FROM entities e WHERE e.kind = ? GROUP BY e.name",
                self.kind as i64,
            ),
            Scope::Person(_) => {
                sql!(
                    "SELECT e.name, MIN(x.time_us) AS first_us ? GROUP BY e.name",
                    self.sightings()
                )
            }
        }
    }
}
