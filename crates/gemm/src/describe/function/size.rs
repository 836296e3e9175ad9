//! Limits on a function's text. naga's parser recurses, so it must not see one that is deep enough to overflow a stack.

use super::{FunctionError, PostOpFunction};

/// The most blocks that may be open, where each `else if` counts as one until its chain ends.
const MAX_DEPTH: usize = 10;
/// The most operators in a statement, where a bracket counts as three.
const MAX_OPERATORS: usize = 64;

pub fn check(source: &str) -> Result<(), FunctionError> {
    let refuse = |at: usize, reason: String| {
        let breaks = source.bytes().take(at).filter(|&byte| byte == b'\n');
        Err(FunctionError { line: 1 + breaks.count() as u32, reason })
    };
    let most = PostOpFunction::MAX_BYTES;
    if source.len() > most {
        return refuse(most, format!("it has {} bytes, and the limit is {most}", source.len()));
    }

    let code = without_comments(source);
    // For each open block, how many `else if`s the chain that is under way in it has had.
    let (mut chains, mut operators) = (Vec::<usize>::new(), 0);
    for (at, character) in code.char_indices() {
        match character {
            '{' => {
                chains.push(0);
                operators = 0;
            }
            '}' => {
                chains.pop();
                if let Some(chain) = chains.last_mut() {
                    *chain = chain_after_block(*chain, &code[at + 1..]);
                }
            }
            ';' => operators = 0,
            '(' | '[' => operators += 3,
            _ => operators += usize::from("+-*/%&|^~!<>=.".contains(character)),
        }
        if chains.len() + chains.iter().sum::<usize>() > MAX_DEPTH {
            return refuse(at, format!("its blocks and `else if`s are more than {MAX_DEPTH} deep"));
        } else if operators > MAX_OPERATORS {
            return refuse(at, "this statement is too long: split it with `let`".into());
        }
    }
    Ok(())
}

/// How many `else if`s a chain has, once one of its blocks has closed and `rest` follows.
fn chain_after_block(chain: usize, rest: &str) -> usize {
    // WGSL takes the marks of direction for blanks too.
    let is_blank = |it: char| it.is_whitespace() || matches!(it, '\u{200E}' | '\u{200F}');
    match rest.trim_start_matches(is_blank).strip_prefix("else") {
        Some(rest) => chain + usize::from(!rest.trim_start_matches(is_blank).starts_with('{')),
        None => 0,
    }
}

/// The same text, with a space for each byte of a comment. WGSL's block comments nest.
fn without_comments(source: &str) -> String {
    let (mut code, mut open_blocks) = (String::new(), 0);
    while let Some(next) = source[code.len()..].chars().next() {
        let rest = &source[code.len()..];
        let blanks = if rest.starts_with("/*") {
            open_blocks += 1;
            2
        } else if open_blocks > 0 && rest.starts_with("*/") {
            open_blocks -= 1;
            2
        } else if open_blocks > 0 {
            next.len_utf8()
        } else if rest.starts_with("//") {
            rest.find(['\n', '\u{B}', '\u{C}', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
                .unwrap_or(rest.len())
        } else {
            code.push(next);
            0
        };
        code += &" ".repeat(blanks);
    }
    code
}
