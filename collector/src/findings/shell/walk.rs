//! From tree-sitter's syntax tree to a list of commands, within fixed limits.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::words::{children, source, value};
use super::wrappers::{self, Inner};
use super::{Command, Script, UNKNOWN_FOLDER, resolve};

/// All the text that is parsed or copied for one script, inner scripts included. A command as it
/// is stored has at most 256 KiB.
const MAX_BYTES: usize = 4 << 20;
/// Of substitutions, pipelines and wrappers inside one another.
const MAX_DEPTH: usize = 48;
/// The parser's recovery from errors is quadratic on some inputs.
const MAX_TIME: Duration = Duration::from_secs(2);
const MAX_VALUE_BYTES: usize = 512;

struct Walk {
    script: Script,
    folder: String,
    bytes: usize,
    deadline: Instant,
}

/// What a command gets from the text around it.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: usize,
    piped_from: Option<usize>,
}

impl Context {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

pub(super) fn read(text: &str, folder: &str) -> Script {
    let deadline = Instant::now() + MAX_TIME;
    let folder = resolve("", folder);
    let mut walk = Walk { script: Script::default(), folder, bytes: 0, deadline };
    walk.script(&text.replace("\r\n", "\n"), Context::default());
    walk.script
}

impl Walk {
    fn may_spend(&mut self, bytes: usize, context: Context) -> bool {
        self.bytes += bytes;
        let within = self.bytes <= MAX_BYTES && context.depth <= MAX_DEPTH;
        self.script.cut_short |= !within;
        within
    }

    fn script(&mut self, text: &str, context: Context) {
        if self.may_spend(text.len(), context) {
            match parse(text, self.deadline) {
                Some(tree) => self.statements(tree.root_node(), text, context),
                None => self.script.cut_short = true,
            }
        }
    }

    /// A long `a && b && …` is a deep tree, so only what truly nests is walked by recursion.
    fn statements(&mut self, root: Node, text: &str, context: Context) {
        if !self.may_spend(0, context) {
            return;
        }
        let mut stack = vec![(root, Vec::new())];
        while let Some((node, mut redirects)) = stack.pop() {
            let mut parts = children(node);
            match node.kind() {
                "command" => self.command(parts, redirects, text, context),
                "pipeline" => self.pipeline(&parts, redirects, text, context),
                "variable_assignment" => self.assignment(node, text, context),
                "for_statement" => {
                    self.loop_variable(node, text);
                    stack.extend(parts.into_iter().rev().map(|part| (part, Vec::new())));
                }
                "redirected_statement" => match node.child_by_field_name("body") {
                    Some(body) => {
                        redirects.extend(parts.into_iter().filter(|part| *part != body));
                        stack.push((body, redirects));
                    }
                    None => self.command(parts, redirects, text, context),
                },
                // The grammar gives a list the redirections that belong to its last command.
                "list" | "negated_command" => {
                    stack.extend(parts.pop().map(|last| (last, redirects)));
                    stack.extend(parts.into_iter().rev().map(|part| (part, Vec::new())));
                }
                _ => {
                    if !redirects.is_empty() {
                        self.command(Vec::new(), redirects, text, context);
                    }
                    stack.extend(parts.into_iter().rev().map(|part| (part, Vec::new())));
                }
            }
        }
    }

    fn pipeline(&mut self, parts: &[Node], redirects: Vec<Node>, text: &str, context: Context) {
        let first = context.piped_from.unwrap_or(self.script.commands.len());
        let mut context = context.deeper();
        for (place, part) in parts.iter().enumerate() {
            if place + 1 < parts.len() || redirects.is_empty() {
                self.statements(*part, text, context);
            } else if part.kind() == "command" {
                return self.command(children(*part), redirects, text, context);
            } else {
                self.statements(*part, text, context);
                return self.command(Vec::new(), redirects, text, context);
            }
            context.piped_from = Some(first);
        }
    }

    fn assignment(&mut self, node: Node, text: &str, context: Context) {
        let field = |name| node.child_by_field_name(name);
        let Some((name, assigned)) = field("name").zip(field("value")) else { return };
        self.substitutions(assigned, text, context);
        let (name, plain) = (source(name, text), value(assigned, text, &self.script.variables));
        if plain.len() <= MAX_VALUE_BYTES {
            self.script.variables.insert(name.to_owned(), plain);
        } else {
            self.script.variables.remove(name);
        }
    }

    /// It stands for all its values at once, which an unquoted use splits into words again.
    fn loop_variable(&mut self, node: Node, text: &str) {
        let Some(name) = node.child_by_field_name("variable") else { return };
        let (mut cursor, variables) = (node.walk(), &self.script.variables);
        let values = node.children_by_field_name("value", &mut cursor).take(16);
        let all = Vec::from_iter(values.map(|it| value(it, text, variables))).join(" ");
        if all.len() <= MAX_VALUE_BYTES {
            self.script.variables.insert(source(name, text).to_owned(), all);
        }
    }

    fn substitutions(&mut self, word: Node, text: &str, context: Context) {
        if word.named_child_count() > 0 {
            self.statements(word, text, Context { piped_from: None, ..context.deeper() });
        }
    }

    fn command<'t>(&mut self, parts: Vec<Node<'t>>, more: Vec<Node<'t>>, text: &str, at: Context) {
        let start = self.script.commands.len();
        let mut command = Command { piped_from: at.piped_from, ..Command::default() };
        command.substituted_from = start;
        command.input = at.piped_from.and_then(|_| printed(self.script.commands.last()?));
        let (mut words, mut followers) = (Vec::new(), Vec::new());
        let mut stack: Vec<Node> = parts.into_iter().chain(more).rev().collect();
        while let Some(part) = stack.pop() {
            match part.kind() {
                "variable_assignment" => self.assignment(part, text, at),
                "file_redirect" | "herestring_redirect" => {
                    let parts = children(part).into_iter();
                    let mut targets = parts.filter(|it| it.kind() != "file_descriptor");
                    let Some(target) = targets.next() else { continue };
                    // The grammar takes the words after a redirection for more targets.
                    stack.extend(targets.rev());
                    self.substitutions(target, text, at);
                    let word = value(target, text, &self.script.variables);
                    let operator = source(part, text).trim_start_matches(char::is_numeric);
                    if operator.starts_with('<') && self.script.commands.len() > start {
                        command.piped_from.get_or_insert(start);
                    }
                    match operator.bytes().take_while(|it| *it == b'<').count() {
                        0 => command.writes.push(word),
                        1 => command.reads.push(word),
                        _ => command.input = Some(word),
                    }
                }
                "heredoc_redirect" => stack.extend(children(part).into_iter().rev()),
                "heredoc_start" | "heredoc_end" | "file_descriptor" | "comment" => {}
                "heredoc_body" => {
                    self.substitutions(part, text, at);
                    command.input = Some(source(part, text).to_owned());
                }
                // What follows `<<END` on its line is inside the redirection's node.
                "pipeline" | "command" | "list" | "redirected_statement" => followers.push(part),
                _ => {
                    self.substitutions(part, text, at);
                    let word = value(part, text, &self.script.variables);
                    if source(part, text).contains(['"', '\'', '\\', '(', '`']) {
                        words.push(word);
                    } else {
                        words.extend(word.split_whitespace().map(str::to_owned));
                    }
                }
            }
        }
        self.run(command, words, at);
        for follower in followers {
            let piped_from = source(follower, text).starts_with('|').then_some(start);
            self.statements(follower, text, Context { piped_from, ..at.deeper() });
        }
    }

    fn run(&mut self, mut command: Command, words: Vec<String>, context: Context) {
        let copied = words.iter().chain(&command.input).map(String::len).sum::<usize>();
        if !self.may_spend(copied + self.folder.len(), context) {
            return;
        }
        let mut words = words.into_iter();
        let name = words.next().unwrap_or_default();
        (command.program, command.by_path) = (program_name(&name), name.contains('/'));
        command.arguments = words.collect();
        command.folder = self.folder.clone();
        if command.is(&["cd", "pushd"]) {
            self.folder = command.path(command.operands().next().unwrap_or("~"));
        }
        let inner = wrappers::inner(&command);
        let Command { piped_from, substituted_from, .. } = command;
        let input = command.input.clone();
        self.script.commands.push(command);
        let wrapped = Command { input, piped_from, substituted_from, ..Command::default() };
        match inner {
            Some(Inner::Words(words)) => self.run(wrapped, words, context.deeper()),
            Some(Inner::Contained(words)) => {
                let folder = std::mem::replace(&mut self.folder, UNKNOWN_FOLDER.to_owned());
                self.run(wrapped, words, context.deeper());
                self.folder = folder;
            }
            Some(Inner::Script(text)) => {
                let folder = self.folder.clone();
                self.script(&text, Context { piped_from, ..context.deeper() });
                self.folder = folder;
            }
            None => {}
        }
    }
}

fn parse(text: &str, deadline: Instant) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("a compatible grammar");
    let mut in_time = |_: &ParseState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut chunk = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut chunk, None, Some(options))
}

/// A substitution in place of a name is kept whole, since its output is what runs.
fn program_name(word: &str) -> String {
    if word.starts_with("$(") || word.starts_with('`') {
        return word.to_owned();
    }
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    // As in `npx name@latest`, and `python3.12`.
    let name = name.split('@').next().unwrap_or_default();
    if name.starts_with("python3.") { "python3" } else { name.trim_end_matches(".exe") }.to_owned()
}

/// The output of a command that only passes text on.
fn printed(command: &Command) -> Option<String> {
    match command.program.as_str() {
        "echo" | "printf" => {
            let words = command.arguments.iter().map(String::as_str);
            let words = words.skip_while(|word| word.starts_with(['-', '%']));
            Some(words.collect::<Vec<_>>().join(" ").replace("\\n", "\n"))
        }
        "cat" | "tee" => command.input.clone(),
        _ => None,
    }
}
