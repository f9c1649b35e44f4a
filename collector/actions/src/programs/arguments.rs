//! Gives each argument of a command its role, by the program's grammar.

use super::table::OptionRule;
use super::{Flag, Grammar, Role, Style};

#[derive(Default)]
pub(crate) struct Arguments<'a> {
    /// The values of options, and then the operands.
    pub values: Vec<(Role, &'a str)>,
    /// The words after the value that [takes the rest](Role::takes_rest).
    pub rest: &'a [String],
    /// The role of the first operand, if the words give none.
    pub lacking: Option<Role>,
    pub usual_host: Option<&'static str>,
    flags: Vec<Flag>,
}

struct Reader<'a> {
    /// The program's grammar, and those of the subcommands so far.
    grammars: Vec<&'static Grammar>,
    words: &'a [String],
    operands: Vec<&'a str>,
    /// Further items of a PowerShell list, each with the place of its operand.
    listed: Vec<(usize, &'a str)>,
    filled: Vec<Role>,
    arguments: Arguments<'a>,
}

impl<'a> Arguments<'a> {
    pub fn read(grammar: &'static Grammar, words: &'a [String]) -> Self {
        let reader = Reader {
            grammars: vec![grammar],
            words,
            operands: Vec::new(),
            listed: Vec::new(),
            filled: Vec::new(),
            arguments: Self { flags: grammar.flags.clone(), ..Self::default() },
        };
        reader.read()
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn all(&self, wanted: Role) -> impl Iterator<Item = &'a str> {
        self.values.iter().filter(move |(role, _)| *role == wanted).map(|(_, value)| *value)
    }

    pub fn first(&self, wanted: Role) -> Option<&'a str> {
        self.all(wanted).next()
    }

    fn set(&mut self, flag: Flag) {
        if !self.has(flag) {
            self.flags.push(flag);
        }
    }
}

impl<'a> Reader<'a> {
    fn read(mut self) -> Arguments<'a> {
        let style = self.grammars[0].style;
        if style == Style::Bundled
            && self.words.first().is_some_and(|word| !word.starts_with('-'))
            && let Some(letters) = self.next()
        {
            for name in letters.split_inclusive(|_| true) {
                if let Some(rule) = self.letter_rule(name) {
                    self.apply(rule, None);
                }
            }
        }

        let mut are_options_over = false;
        while let Some(word) = self.next() {
            if word == "--" && !are_options_over {
                are_options_over = true;
                if let Some(rule) = self.rule(|name| name == "--") {
                    let words = std::mem::take(&mut self.words);
                    self.arguments
                        .values
                        .extend(words.iter().map(|word| (rule.role, word.as_str())));
                }
            } else if are_options_over || self.is_subcommand(word) || !self.option(word, style) {
                self.operand(word);
            }
        }

        self.assign_operands();
        let first = self.grammar().operands.first().copied();
        self.arguments.lacking = first.filter(|role| self.arguments.first(*role).is_none());
        self.arguments.usual_host = self.grammar().usual_host;
        self.arguments
    }

    fn next(&mut self) -> Option<&'a str> {
        let (word, rest) = self.words.split_first()?;
        self.words = rest;
        Some(word)
    }

    /// The PowerShell reader leaves a comma between the items of a list.
    fn next_in_list(&mut self) -> Option<&'a str> {
        let [comma, item, rest @ ..] = self.words else { return None };
        if comma != "," || self.grammars[0].style != Style::Cmdlet {
            return None;
        }
        self.words = rest;
        Some(item)
    }

    fn grammar(&self) -> &'static Grammar {
        self.grammars[self.grammars.len() - 1]
    }

    /// One may look like an option, as in `pacman -S`.
    fn is_subcommand(&self, word: &str) -> bool {
        self.operands.is_empty() && self.grammar().subcommands.contains_key(word)
    }

    fn rule(&self, matches: impl Fn(&str) -> bool) -> Option<OptionRule> {
        let mut rules = self.grammars.iter().rev().flat_map(|grammar| &grammar.options);
        rules.find(|rule| matches(rule.name)).copied()
    }

    fn letter_rule(&self, letter: &str) -> Option<OptionRule> {
        self.rule(|name| name.strip_prefix('-') == Some(letter))
    }

    /// Returns whether the word is an option. One that the table lacks is taken to have no value.
    fn option(&mut self, word: &'a str, style: Style) -> bool {
        let is_option = match style {
            Style::Keys => true,
            Style::Slashes => word.starts_with(['/', '-']) && word.rfind('/') <= Some(0),
            // As in `cargo +nightly`.
            _ if word.starts_with('+') => return self.rule(|name| name == "+").is_some(),
            _ => word.starts_with('-') && word.len() > 1,
        };
        if !is_option {
            return false;
        }
        if matches!(style, Style::Letters | Style::Bundled) && !word.starts_with("--") {
            self.cluster(word);
            return true;
        }

        let is_windows = matches!(style, Style::Cmdlet | Style::Slashes);
        let (name, value) = match word.split_once(if is_windows { ':' } else { '=' }) {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        let is_start = |full: &str| {
            full.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        let rule = self
            .rule(|known| known == name || is_windows && known.eq_ignore_ascii_case(name))
            .or_else(|| self.rule(is_start).filter(|_| style == Style::Cmdlet));

        match (rule, name) {
            (Some(rule), _) => self.apply(rule, value),
            (None, "--help" | "--version" | "-help" | "-?" | "/?") => {
                self.arguments.set(Flag::Inert)
            }
            (None, "--dry-run" | "--dryrun") if !matches!(value, Some("none" | "false")) => {
                self.arguments.set(Flag::DryRun);
            }
            (None, _) => {}
        }
        true
    }

    /// The first letter that takes a value takes the rest of the word, or else the next word.
    fn cluster(&mut self, word: &'a str) {
        if let Some(rule) = self.rule(|name| name == word) {
            return self.apply(rule, None);
        }
        // No real cluster is longer, and each letter costs a search.
        for (place, letter) in word.char_indices().skip(1).take(16) {
            let end = place + letter.len_utf8();
            let Some(rule) = self.letter_rule(&word[place..end]) else { continue };
            let attached = word[end..].trim_start_matches('=');
            self.apply(rule, Some(attached).filter(|value| !value.is_empty()));

            // What follows `sed -i` is the suffix of a backup.
            if !matches!(rule.role, Role::Flag(flag) if flag != Flag::InPlace && flag != Flag::Attached)
            {
                return;
            }
        }
    }

    fn apply(&mut self, rule: OptionRule, attached: Option<&'a str>) {
        if let Some(operand) = rule.fills.filter(|operand| !self.filled.contains(operand)) {
            self.filled.push(operand);
        }
        if let Role::Flag(flag) = rule.role {
            // BSD's `sed -i ''` has the suffix in a word of its own.
            if flag == Flag::InPlace && self.words.first().is_some_and(String::is_empty) {
                self.next();
            }
            return self.arguments.set(flag);
        }

        if rule.role == Role::Pair {
            self.next();
        }
        if let Some(value) = attached.or_else(|| self.next()) {
            self.add(rule.role, value);
        }
        while let Some(item) = self.next_in_list() {
            self.add(rule.role, item);
        }
    }

    fn add(&mut self, role: Role, value: &'a str) {
        self.arguments.values.push((role, value));
        if role.takes_rest() {
            self.arguments.rest = std::mem::take(&mut self.words);
        }
    }

    /// The operands that no option stood in for, each with whether it repeats.
    fn open_slots(&self) -> impl Iterator<Item = (Role, bool)> {
        let grammar = self.grammar();
        let slots = grammar.operands.iter().enumerate();
        slots
            .filter(|(_, role)| !self.filled.contains(role))
            .map(|(place, role)| (*role, grammar.repeated == Some(place)))
    }

    fn operand(&mut self, word: &'a str) {
        if self.operands.is_empty()
            && let Some(subcommand) = self.grammar().subcommands.get(word)
        {
            self.grammars.push(subcommand);
            self.arguments.flags.extend(&subcommand.flags);
            return;
        }

        let slot = self.open_slots().nth(self.operands.len());
        match slot {
            Some((role, _)) if role.takes_rest() => self.add(role, word),
            _ => self.operands.push(word),
        }
        while let Some(item) = self.next_in_list() {
            self.listed.push((self.operands.len().saturating_sub(1), item));
        }

        // What follows a script's name is the script's own.
        if matches!(slot, Some((Role::Script, false))) && self.grammar().operands.len() == 1 {
            self.words = &[];
        }
    }

    fn assign_operands(&mut self) {
        let slots: Vec<_> = self.open_slots().collect();
        let spare = self.operands.len().saturating_sub(slots.len());
        let repeated = slots.iter().position(|(_, repeats)| *repeats).unwrap_or(usize::MAX);

        let operands = self.operands.iter().copied().enumerate();
        for (place, word) in operands.chain(self.listed.iter().copied()) {
            let slot =
                if place <= repeated { place } else { place.saturating_sub(spare).max(repeated) };
            self.arguments.values.extend(slots.get(slot).map(|(role, _)| (*role, word)));
        }
    }
}
