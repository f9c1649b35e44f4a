//! What the pages say before they end or change a token, an account or its sign-ins.

use crate::access::accounts::Account;
use crate::base::clock;
use crate::base::ids::TokenId;
use crate::identity::tokens::Token;
use crate::identity::{Caller, Role};
use crate::sql;
use crate::store::Db;
use crate::web::{Question, show};

pub(super) async fn revoke_token(
    db: &mut Db,
    caller: &Caller,
    token: &Token,
) -> sqlx::Result<Question> {
    let title = format!("Revoke “{}” ({} token {})?", token.name, token.role, token.id);
    let mut question = Question::new(title, "Revoke the token")
        .effect("Whatever uses it stops at once, for good.");

    if token.id == caller.token_id {
        question = question.effect("It is the one that you signed in with.");
    }
    if let Some(person) = &token.person {
        question = question.effect(format!("It belongs to {person}."));
    }
    Ok(match token.role.parse() {
        Ok(Role::Enroll) => question
            .lives_on("The devices that it enrolled go on sending: each has a token of its own."),
        Ok(Role::Ingest) => question.lives_on("What was sent with it stays."),
        Ok(Role::Metrics) => question,
        _ => question.effect(signed_out(db, token.id).await?),
    })
}

pub(super) async fn set_role(db: &mut Db, account: &Account, role: Role) -> sqlx::Result<Question> {
    let title = format!("Change {} from {} to {role}?", account.name, account.role);
    let rights = match role {
        Role::Admin => "It reads everybody’s sessions, and may change all that you may.",
        Role::Analyst => "It reads everybody’s sessions, and triages findings and alerts.",
        Role::Auditor => "It reads everybody’s sessions, and triages nothing.",
        _ => "It reads only this person’s own sessions.",
    };
    let question = Question::new(title, "Change the role")
        .effect(rights)
        .effect("That holds at once, also where it is signed in already.");
    with_other_tokens(db, account, question).await
}

pub(super) async fn sign_out_everywhere(db: &mut Db, caller: &Caller) -> sqlx::Result<Question> {
    Ok(Question::new(format!("Sign {} out everywhere?", caller.name), "Sign out everywhere")
        .effect(signed_out(db, caller.token_id).await?)
        .effect("Desktop notifications stop there, until you sign in again.")
        .lives_on("Your password and your tokens. Whoever has one can sign in again."))
}

pub(super) async fn reset_password(db: &mut Db, account: &Account) -> sqlx::Result<Question> {
    let question =
        Question::new(format!("Reset the password of {}?", account.name), "Reset the password")
            .effect("The old password stops working, and you are shown a new one to pass on.")
            .effect(signed_out(db, account.id).await?)
            .effect("A lock from wrong passwords is lifted.");
    with_other_tokens(db, account, question).await
}

pub(super) async fn remove_account(db: &mut Db, account: &Account) -> sqlx::Result<Question> {
    let mut question =
        Question::new(format!("Remove the account {}?", account.name), "Remove the account")
            .effect(format!("It stops working at once, and loses the role {}.", account.role))
            .effect(signed_out(db, account.id).await?);

    if !account.is_local() {
        question = question.lives_on(format!(
            "Their groups at {}. Until you take them out there, their next sign-in makes the \
             account again.",
            account.issuer
        ));
    }
    let question = with_other_tokens(db, account, question).await?;
    Ok(question.lives_on("Their sessions stay, and their machines go on sending."))
}

pub(super) fn new_person(alias: &str) -> Question {
    Question::new(format!("Nobody is called {alias}"), "Add this person and go on")
        .effect(format!("{alias} becomes a new person, who has no machine and no session yet."))
        .effect("If you meant somebody who is known here, cancel and check the spelling.")
}

async fn signed_out(db: &mut Db, token_id: TokenId) -> sqlx::Result<String> {
    let query = "SELECT COUNT(*) FROM sign_ins WHERE token_id = ? AND expires_us > ?";
    Ok(match db.value::<i64>(sql!(query, token_id, clock::now_us())).await? {
        0 => "No browser is signed in with it.".to_owned(),
        browsers => format!("It is signed out of {}.", show::counted(browsers, "browser")),
    })
}

async fn with_other_tokens(
    db: &mut Db,
    account: &Account,
    question: Question,
) -> sqlx::Result<Question> {
    let query = sql!(
        "SELECT name || ' (' || role || ')' FROM tokens
         WHERE person_id = (SELECT person_id FROM tokens WHERE id = ?) AND id <> ?
           AND revoked_us IS NULL AND (expires_us IS NULL OR expires_us > ?) ORDER BY id",
        account.id,
        account.id,
        clock::now_us(),
    );
    let others: Vec<String> = db.column(query).await?;

    if others.is_empty() {
        return Ok(question.effect("This person has no other token or account."));
    }
    Ok(question
        .lives_on(format!("This person’s other tokens and accounts: {}.", others.join(", "))))
}
