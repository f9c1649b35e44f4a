//! Expressions, of which only strings, lists and tables have a known value.

use super::{Items, Reader};
use crate::programs;
use crate::shell::windows::decoded;

impl Reader<'_, '_> {
    pub(super) fn expression(&mut self) -> Items {
        let (written, start) = (self.rest, self.walk.next_place());
        let mut items = Items::new();
        let mut redirects = Vec::new();

        while !self.is_at_end_of_element() && self.pay(0) {
            let before = self.since(written);
            if let Some(redirect) = self.redirect() {
                redirects.push(redirect);
            } else if self.eat("=") || self.eat("+=") || self.eat("in ") {
                self.assign(before);
                return Items::new();
            } else if self.eat("+") {
                self.skip_lines();
                let added = self.value().concat();
                match items.last_mut() {
                    Some(last) => *last += &added,
                    None => items.push(added),
                }
            } else if self.eat(",") {
                self.skip_lines();
            } else if self.peek() == Some('{') {
                // A block ends the head of its statement, so that `else` may follow on its line.
                self.value();
                self.skip_blanks();
                items.clear();
                break;
            } else if self.rest.starts_with(['$', '"', '\'', '(', '[', '@']) {
                items.extend(self.value());
            } else {
                self.operator_or_number(&mut items);
            }
        }

        if !redirects.is_empty() {
            self.list(Items::new(), redirects, Some(items.join("\n")), start);
        }
        items
    }

    fn operator_or_number(&mut self, items: &mut Items) {
        let written = self.rest;
        self.advance();
        self.take_while(char::is_alphanumeric);

        match self.since(written) {
            number if number.starts_with(|first: char| first.is_ascii_digit()) => {
                items.push(number.to_owned())
            }
            // What an operator makes of its operands is not known.
            operator => *items = vec![format!("$({operator})")],
        }
    }

    fn assign(&mut self, target: &str) {
        self.skip_lines();
        let items = self.deeper(Self::pipeline);

        let name = target.rsplit('$').next().unwrap_or_default().trim().to_lowercase();
        if items.is_empty() {
            self.variables.remove(&name);
        } else {
            self.variables.insert(name, items);
        }
    }

    /// A value with the members that follow it, as in `$client.DownloadFile($url, $file)`.
    pub(super) fn value(&mut self) -> Items {
        let (written, start) = (self.rest, self.walk.next_place());
        let mut items = self.primary();
        let mut class = Some(self.since(written)).filter(|text| text.starts_with('['));

        while self.pay(0) {
            let is_member = self
                .rest
                .strip_prefix('.')
                .is_some_and(|name| name.starts_with(char::is_alphabetic));
            if self.eat("::") || is_member && self.eat(".") {
                let name = self.take_while(|next| next.is_alphanumeric() || next == '_');
                let arguments =
                    if self.peek() == Some('(') { self.primary() } else { Items::new() };
                items = match name.to_lowercase().as_str() {
                    "frombase64string" => Vec::from_iter(decoded(&arguments.concat())),
                    "getstring" => arguments,
                    "combine" => vec![arguments.join("\\")],
                    "trim" | "tostring" | "path" | "fullname" => items,
                    _ => {
                        self.method(class.take().unwrap_or("."), name, arguments, start);
                        Items::new()
                    }
                };
            } else if class.is_none() && self.eat("[") {
                self.take_until("]");
                items.clear();
            } else {
                break;
            }
        }

        let written = self.since(written);
        let is_cast = written.starts_with('[') && written.ends_with(']');
        if items.is_empty() && !is_cast && self.pay(written.len()) {
            items.push(if written.starts_with('$') {
                written.to_owned()
            } else {
                format!("$({written})")
            });
        }
        items
    }

    pub(super) fn primary(&mut self) -> Items {
        if self.eat("(") || self.eat("$(") || self.eat("@(") {
            self.deeper(|reader| reader.statements(Some(')')))
        } else if self.eat("{") {
            self.deeper(|reader| reader.statements(Some('}')));
            Items::new()
        } else if self.eat("@{") {
            self.deeper(Self::table)
        } else if self.eat("[") {
            self.take_until("]");
            self.take_while(|next| next == ']');
            Items::new()
        } else if let Some(text) = self.string() {
            vec![text]
        } else if self.eat("$") || self.eat("@") {
            self.variable()
        } else {
            vec![self.take_while(char::is_alphanumeric).to_owned()]
        }
    }

    /// A table's items are the parameters that it would make as `@table`.
    fn table(&mut self) -> Items {
        let mut items = Items::new();
        while self.pay(0) {
            self.skip_lines();
            if self.eat(";") {
                continue;
            }
            let key = self.take_while(|next| !matches!(next, '=' | '}' | '\n' | ';'));
            if self.eat("=") {
                let value = self.pipeline().join(" ");
                items.push(format!("-{}:{value}", key.trim().trim_matches(['\'', '"'])));
            } else if key.is_empty() {
                self.take_until("}");
                break;
            }
        }
        items
    }

    /// Lists the call if the tables know it. The owner is `[Class]`, or `.` for any object.
    pub(super) fn method(&mut self, owner: &str, name: &str, arguments: Items, start: usize) {
        let name = format!("{owner}{name}").to_lowercase().replace("[system.", "[");
        if programs::cmdlet(&name).is_some() {
            self.list([vec![name], arguments].concat(), Vec::new(), None, start);
        }
    }
}
