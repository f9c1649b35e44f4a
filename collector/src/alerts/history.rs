//! Alerts that were raised: reading and acknowledging them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::delivery::DeliveryState;
use super::triggers::Occurrence;
use super::{Message, On, tables, wording};
use crate::base::Error;
use crate::base::clock::{self, MINUTE_US};
use crate::identity::Caller;
use crate::log::{self, Audit, AuditAction};
use crate::query::Item;
use crate::query::filter::{Field, Fields, ListField, Rows, Target, Values};
use crate::sql;
use crate::store::{Db, Sql, Store};
use crate::triage::context::Context;
use crate::triage::{self, Severity, State};

pub(super) const RULE: ListField =
    ListField::new("rule", Values::Text("x.rule")).also_parameter("A rule's name.");
const ON: ListField = ListField::new("on", Values::Words(On::WORDS, "x.kind"))
    .also_parameter("What the rule is raised on.");

static ALERTS: Rows = Rows {
    tables: |_, _| {
        sql!(
            "alerts x LEFT JOIN sessions s ON s.id = x.session_id
             LEFT JOIN devices d ON d.id = x.device_id"
        )
    },
    always: "TRUE",
    of_person: Context::of_person,
    id_column: "x.id",
    time_column: "x.raised_us",
    ordered_by_time: false,
    fields: Fields {
        own: &[RULE, ON, triage::SEVERITY, triage::STATE],
        common: Field::ALL,
        text: None,
    },
    activity: Some(|condition| {
        Context::record_or_device_meets(condition(Target::Records), condition(Target::Sessions))
    }),
};

#[derive(sqlx::FromRow)]
pub(super) struct Alert {
    pub id: i64,
    pub message_id: String,
    pub rule: String,
    #[sqlx(try_from = "String")]
    pub kind: On,
    #[sqlx(try_from = "String")]
    pub severity: Severity,
    #[sqlx(try_from = "String")]
    pub state: State,
    pub raised_us: i64,
    pub hits: i64,
    pub repeats: i64,
    #[sqlx(flatten)]
    pub occurrence: Occurrence,
    #[sqlx(flatten)]
    pub context: Context,
    /// The call's input in words, where its summary is JSON.
    #[sqlx(skip)]
    pub input: Option<String>,
}

impl Alert {
    pub async fn by_id(db: &mut Db, id: i64) -> sqlx::Result<Option<Self>> {
        Ok(Self::select(db, sql!("x.id = ?", id)).await?.pop())
    }

    pub async fn select(db: &mut Db, condition: Sql) -> sqlx::Result<Vec<Self>> {
        let query = sql!("? WHERE ?", Context::select("x.*", sql!("alerts")), condition);
        let mut alerts: Vec<Self> = db.all(query).await?;

        let on_findings = alerts.iter_mut().filter(|alert| alert.kind == On::Finding);
        let occurrences = on_findings.map(|alert| &mut alert.occurrence).collect();
        Occurrence::recall_findings(db, occurrences).await?;

        for alert in &mut alerts {
            alert.input = wording::of_input(db, &alert.occurrence, &alert.context).await?;
        }
        Ok(alerts)
    }

    /// Whether it tells of a wait that ended while its message was held up.
    pub async fn is_answered(&self, db: &mut Db, attempt: i64) -> sqlx::Result<bool> {
        let held_up = attempt > 1 || clock::now_us() - self.raised_us > MINUTE_US;
        let waits = sql!(
            "SELECT EXISTS (SELECT 1 FROM session_summaries
                            WHERE session_id = ? AND state = 'waiting')",
            self.occurrence.session_id,
        );
        Ok(self.kind == On::Waiting && held_up && !db.value::<bool>(waits).await?)
    }
}

pub(super) async fn acknowledge(store: &Store, caller: &Caller, id: i64) -> Result<(), Error> {
    let mut db = log::begin_change(store).await?;
    let state: Vec<String> = db.column(sql!("SELECT state FROM alerts WHERE id = ?", id)).await?;

    if state.first().ok_or_else(Error::not_found)? != State::Acknowledged.as_str() {
        tables::acknowledge(&mut db, id).await?;
        let (action, details) = (AuditAction::AlertAcknowledged, json!({"id": id}));
        Audit { action, actor: &caller.name, details }.append(&mut db).await?;
    }
    Ok(db.commit().await?)
}

/// An alert: the fields of a webhook's data, and what has become of it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Alert")]
pub(super) struct AlertItem {
    #[serde(flatten)]
    pub message: Message,
    pub state: State,
    pub repeats: i64,
    pub deliveries: Vec<Delivery>,
    #[serde(skip)]
    pub raised_us: i64,
}

/// An alert's way to one channel.
#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub(super) struct Delivery {
    #[serde(skip)]
    alert_id: i64,
    pub channel: String,
    #[sqlx(try_from = "String")]
    pub state: DeliveryState,
    pub attempts: i64,
    pub error: Option<String>,
}

impl Item for AlertItem {
    const TARGET: Target = Target::Declared(&ALERTS);
    const LIST: &'static str = "alerts";
    const NOUN: &'static str = "alert";
    const LOADED_AT_ONCE: usize = 1_000;

    async fn load(db: &mut Db, ids: &[i64]) -> sqlx::Result<Vec<Self>> {
        let ids = Sql::in_ints(ids.iter().copied());
        let alerts = Alert::select(db, sql!("x.id ?", ids.clone())).await?;
        let query = sql!("SELECT * FROM alert_deliveries WHERE alert_id ? ORDER BY channel", ids);
        let mut deliveries: Vec<Delivery> = db.all(query).await?;

        let item = |alert: Alert| Self {
            state: alert.state,
            repeats: alert.repeats,
            raised_us: alert.raised_us,
            deliveries: deliveries.extract_if(.., |sent| sent.alert_id == alert.id).collect(),
            message: Message::new(alert, "", true),
        };
        Ok(alerts.into_iter().map(item).collect())
    }

    fn id(&self) -> i64 {
        self.message.id
    }

    fn link_from(&mut self, public_url: &str) {
        self.message.url.insert_str(0, public_url);
    }
}
