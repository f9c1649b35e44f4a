//! From a record to its Sigma events.

mod call;
mod category;
mod event;
mod flow;
mod paths;
mod process;
mod sweeps;

use hooktrail_actions::{Place, System};

pub use category::Category;
pub(crate) use category::INPUT_PREFIX;
pub(crate) use event::{Event, Origin};

use crate::{Configured, Context, Record, Subject};
use call::Call;

/// A longer working folder counts as unknown, since every path would pay for it.
const MAX_FOLDER_BYTES: usize = 1024;

pub(crate) fn place_of(context: &Context) -> Place {
    let mut place =
        Place::of(if context.folder.len() > MAX_FOLDER_BYTES { "" } else { context.folder });
    place.system = context.system.or(place.system).or(Some(System::Linux));
    place
}

/// Events are handed over one at a time, so that a long script never has them all in memory.
///
/// `take` says whether it could check the event whole. So does the result, for the record.
pub(crate) fn each(record: &Record, place: &Place, take: &mut dyn FnMut(&Event) -> bool) -> bool {
    let context = &record.context;
    let (category, fields): (_, &[_]) = match record.subject {
        Subject::Call { request, input } => {
            return Call::read(request, context, place).events(input, take);
        }
        Subject::Blocked { request } => return Call::read(request, context, place).blocked(take),
        Subject::Output { text } => (Category::ToolOutput, &[("Text", text)]),
        Subject::Prompt { text } => (Category::Prompt, &[("Text", text)]),
        Subject::Session => (Category::Session, &[]),
        Subject::Secret { kind } => (Category::Secret, &[("Kind", kind)]),
        Subject::Inventory(item) => return take(&of_inventory(item, context)),
    };

    let mut event = Event::new(category, Origin::Whole, context);
    for &(field, text) in fields {
        event.text(field, text);
    }
    take(&event)
}

fn of_inventory<'a>(item: Configured<'a>, context: &Context<'a>) -> Event<'a> {
    let mut event = Event::new(Category::Inventory, Origin::Whole, context);
    for (field, text) in [
        ("Kind", item.kind),
        ("Name", item.name),
        ("Change", item.change),
        ("Scope", item.scope),
        ("File", item.file),
        ("Detail", item.detail),
        ("EarlierDetail", item.earlier_detail),
        ("Digest", item.digest),
    ] {
        event.text(field, text);
    }

    event.list("Traits", item.traits.split_whitespace());
    event.list("Gained", item.gained.split_whitespace());
    event
}
