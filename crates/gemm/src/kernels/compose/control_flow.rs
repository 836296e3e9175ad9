//! Resolves each `if` on constants, and unrolls each loop that asks for it.

use std::collections::VecDeque;

use super::constants::Values;
use super::module::Line;

const UNROLL: &str = "#pragma unroll";

/// The expressions in a line whose values [`specialize`] could use.
pub fn expressions(line: &Line) -> impl Iterator<Item = &str> {
    let code = line.code().trim_start_matches("} else ");
    let bounds = counted_loop(code).into_iter().flat_map(|(_, bounds)| bounds);
    condition(code).into_iter().chain(bounds)
}

pub fn specialize(lines: &[Line], values: &Values) -> Vec<Line> {
    // A statement is rewritten at the front of the queue, so that those inside it get their turn.
    let (mut queue, mut done) = (VecDeque::from(lines.to_vec()), Vec::new());
    while let Some(line) = queue.pop_front() {
        let rewritten = match condition(line.code()).and_then(|condition| values.get(condition)) {
            Some(0) => skip_branch(&line, &mut queue),
            Some(_) => take_branch(&line, &mut queue),
            None if line.code() == UNROLL => unroll(&mut queue, values),
            None => {
                done.push(line);
                continue;
            }
        };
        rewritten.into_iter().rev().for_each(|line| queue.push_front(line));
    }
    done
}

/// What is left of an `if` whose first branch is not taken.
fn skip_branch(header: &Line, queue: &mut VecDeque<Line>) -> Vec<Line> {
    let (_, end) = pop_block(header, queue);
    match end.code().strip_prefix("} else ") {
        Some("{") => take_branch(&end, queue),
        next => Vec::from_iter(next.map(|next| end.with_code(next))),
    }
}

/// The statements of the first branch of an `if`. The other branches are dropped.
fn take_branch(header: &Line, queue: &mut VecDeque<Line>) -> Vec<Line> {
    let (body, mut end) = pop_block(header, queue);
    while end.code() != "}" {
        (_, end) = pop_block(header, queue);
    }
    // The braces stay only where they end a scope early. naga gives a block that returns a second exit.
    let declares =
        |line: &Line| ["let ", "var ", "const "].iter().any(|it| line.code().starts_with(it));
    if body.iter().any(declares) && queue.front().is_some_and(|next| next.code() != "}") {
        [vec![header.with_code("{")], body, vec![end]].concat()
    } else {
        body.iter().map(Line::outdented).collect()
    }
}

/// A block for each turn of the loop at the front of the queue.
fn unroll(queue: &mut VecDeque<Line>, values: &Values) -> Vec<Line> {
    let header = queue.pop_front().expect("a loop follows the pragma");
    let unrollable = counted_loop(header.code()).and_then(|(counter, [first, end])| {
        Some((counter, *values.get(first)?..*values.get(end)?))
    });
    let (counter, turns) = unrollable.unwrap_or_else(|| panic!("cannot unroll {header:?}"));
    let (body, end) = pop_block(&header, queue);
    let mut lines = Vec::new();
    for turn in turns {
        lines.push(header.with_code(&format!("{{ let {counter} = {turn}u;")));
        lines.extend(body.iter().chain([&end]).cloned());
    }
    lines
}

/// The lines inside the block that `header` opens, and the line that closes it.
fn pop_block(header: &Line, queue: &mut VecDeque<Line>) -> (Vec<Line>, Line) {
    let length = queue.iter().take_while(|line| line.indentation() != header.indentation()).count();
    let body = queue.drain(..length).collect();
    (body, queue.pop_front().unwrap_or_else(|| panic!("nothing closes {header:?}")))
}

fn condition(code: &str) -> Option<&str> {
    code.strip_prefix("if ")?.strip_suffix(" {")
}

/// The counter and the bounds of `for (var i = FIRST; i < END; i++) {`.
fn counted_loop(code: &str) -> Option<(&str, [&str; 2])> {
    let (counter, rest) = code.strip_prefix("for (var ")?.split_once(" = ")?;
    let (first, rest) = rest.split_once(&format!("; {counter} < "))?;
    Some((counter, [first, rest.strip_suffix(&format!("; {counter}++) {{"))?]))
}
