//! What scripts come to.

use hooktrail_actions::shell::{Gap, RedirectKind};

use crate::{FOLDER, lines, read};

#[rustfmt::skip]
const GRAMMAR: &[(&str, &[&str])] = &[
    ("a 1; b && c || d & e | f |& g\n! h", &["a,1", "b", "c", "d", "e", "f", "g", "h"]),
    ("a &&\n b |\n # why\n c # d", &["a", "b", "c"]),
    ("\u{feff}a \\\r\n 1\r\nb#c\r\n", &["a,1", "b#c"]),
    ("(a; (b)) ; { c; } ; ((d) ; e)", &["a", "b", "c", "d", "e"]),
    ("if a; then b; elif c; then d; else e; fi", &["a", "b", "c", "d", "e"]),
    ("while a; do b done; done; until c\ndo d\ndone", &["a", "b,done", "c", "d"]),
    ("for x in 1 '2 3'; do a \"$x\"; done", &["a,1", "a,2 3"]),
    ("for ((i=0; i<$(a); i++)); do b $i; done; for x; do c; done", &["a", "b,$i", "c"]),
    ("case $(a) in (x|y) b;; *) c;& z) ;;& w) d\nesac", &["a", "b", "c", "d"]),
    ("a $(case x in x) b;; esac)", &["b", "a,$(case x in x) b;; esac)"]),
    ("f() { a; }; function g { b; }; function h () ( c )", &["a", "b", "c"]),
    ("[[ $(a) > b && ( c =~ ^(d;|e f)$ ) ]] && g", &["a", "g"]),
    ("(( x << 2 )); a $((1 << $(b))) $[2*3]", &["b", "a,$((1 << $(b))),$[2*3]"]),
    ("time { a; }; coproc N { b; }; coproc c; ! (d)", &["a", "b", "c", "d"]),
    ("a !(b|c) @(d)", &["a,!(b|c),@(d)"]),
];

#[rustfmt::skip]
const WORDS: &[(&str, &[&str])] = &[
    (r#"a 'b c' "d \"e\" \f" g\ h '' $"i" $"#, &[r#"a,b c,d "e" \f,g h,,i,$"#]),
    (r"$'\x61\142\u00e9\'\q' $'\xc3\xa9\0cut'", &[r"abé'\q,é"]),
    ("a \"$(b \"c)\")\" <(d) >(e)", &["b,c)", "d", "e", "a,$(b \"c)\"),<(d),>(e)"]),
    (r"a `b \`c\``", &["c", "b,`c`", r"a,`b \`c\``"]),
    ("a '$(b)' \\$c \"\\`d\\`\"", &["a,$(b),$c,`d`"]),
    ("a ${x:-$(b)} \"${y:-'$(c)'}\"", &["b", "c", "a,${x:-$(b)},${y:-'$(c)'}"]),
    ("x='1 2'; a $x \"$x\" ${x:-3} ${x%2} $HOME", &["a,1,2,1 2,1,2,${x%2},~"]),
    ("x=(1 $(a)); x=(2); x+=(3); b \"${x[@]}\"", &["a", "b,2,3"]),
    ("x=1; (x=2); x=3 a; x=4 | b; c $x", &["a", "b", "c,1"]),
    ("x=$(a 1); b $x", &["a,1", "b,$(a 1)"]),
    ("a x{1,2{3,4}}y '{5,6}' {7} {}", &["a,x1y,x23y,x24y,{5,6},{7},{}"]),
    ("echo {\u{f02a2},x}", &["echo,\u{f02a2},x"]),
    (">f a 2>&1 1 {fd}<g 2 &>h", &["a,1,2"]),
    ("a <<A <<-'B'; b\n$(c)\nA\n\t$(no)\n\tB\nd", &["c", "a", "b", "d"]),
    ("a <<END\nEN\\\nD\nb", &["a", "b"]),
    ("x=\"$(a <<'E'\nit's )\nE\n)\"; y=$(b <<E\nE); c", &["a", "b", "c"]),
];

#[rustfmt::skip]
const WRAPPED: &[(&str, &[&str])] = &[
    ("sudo -Eu root env A=1 a", &["sudo,-Eu,root,env,A=1,a", "env,A=1,a", "a"]),
    ("bash -euo pipefail -c 'a; b' c", &["bash,-euo,pipefail,-c,a; b,c", "a", "b"]),
    ("bash run.sh -c a", &["bash,run.sh,-c,a"]),
    ("eval \"$(a)\"", &["a", "eval,$(a)", "$(a)"]),
    ("sh <<E\na\nE\n{ echo b; echo c; } | sh", &["sh", "a", "echo,b", "echo,c", "sh", "b", "c"]),
    ("echo 1 | xargs -I% a %/2", &["echo,1", "xargs,-I%,a,%/2", "a,1/2"]),
    ("find -name x -exec a {} + -ok b ';'", &["find,-name,x,-exec,a,{},+,-ok,b,;", "a,x", "b"]),
    ("uv run a -- b; npm run c", &["uv,run,a,--,b", "a,--,b", "npm,run,c"]),
];

#[test]
fn valid_scripts_give_their_commands_and_no_gap() {
    for (text, expected) in [GRAMMAR, WORDS, WRAPPED].concat() {
        let script = read(text);
        assert_eq!(lines(&script), expected, "{text}");
        assert!(script.gaps.is_empty(), "{text}: {:?}", script.gaps);
    }
}

#[test]
fn broken_and_cut_scripts_say_so_and_keep_their_commands() {
    let samples: [(&str, Gap, &[&str]); 8] = [
        ("a ) ; b", Gap::Syntax, &["a", "b"]),
        ("fi; a;; b", Gap::Syntax, &["a", "b"]),
        ("(if a; then b); c", Gap::Syntax, &["a", "b", "c"]),
        ("a; b 'cu", Gap::Unfinished, &["a", "b,cu"]),
        ("a $(b 1", Gap::Unfinished, &["b,1", "a,$(b 1"]),
        ("a &&", Gap::Unfinished, &["a"]),
        ("while a; do b", Gap::Unfinished, &["a", "b"]),
        ("sh <<END\na", Gap::Unfinished, &["sh", "a"]),
    ];
    for (text, gap, expected) in samples {
        let script = read(text);
        assert_eq!(lines(&script), expected, "{text}");
        assert_eq!(Vec::from_iter(script.gaps), [gap], "{text}");
    }
}

#[test]
fn a_command_knows_what_feeds_it_and_what_starts_it() {
    let commands = read("a; b | c | X=1 sudo sh -c \"d $(e)\"").commands;
    let programs: Vec<_> = commands.iter().map(|command| command.program.as_str()).collect();
    assert_eq!(programs, ["a", "b", "c", "e", "sudo", "sh", "d"]);

    let parents: Vec<_> = commands.iter().map(|command| command.parent).collect();
    assert_eq!(parents, [None, None, None, None, None, Some(4), Some(5)]);
    assert!(commands[1].piped_from.is_empty());
    assert_eq!(commands[6].piped_from, 1..3);
    assert_eq!(commands[6].substituted_from, 3..4);
    assert_eq!(commands[4].assignments[0].name, "X");
}

#[test]
fn redirections_keep_their_kind_and_their_text() {
    let command = &read("x=1; a <in >out 2>>log 2>&1 >&both <<-E\n\t$x \\$y\n\tE").commands[1];
    assert_eq!(Vec::from_iter(command.reads()), ["in"]);
    assert_eq!(Vec::from_iter(command.writes()), ["out", "log", "both"]);
    assert_eq!(command.redirects[2].kind, RedirectKind::Append);
    assert_eq!(command.redirects[2].descriptor, Some(2));
    assert_eq!(command.input.as_deref(), Some("1 $y\n"));
}

#[test]
fn a_change_of_folder_lasts_as_long_as_its_shell() {
    let script = read("(cd /; a); a; sh -c 'cd /'; a; eval cd Src; a; cd -; a");
    let marked = script.commands.iter().filter(|command| command.name == "a");
    let folders: Vec<_> = marked.map(|command| command.folder.as_str()).collect();
    assert_eq!(folders, ["/", FOLDER, FOLDER, "/home/Ana/shop/Src", FOLDER]);
}
