//! Expands WGSL's type aliases before naga sees them.
//!
//! naga makes a second type of each alias. Its SPIR-V is then invalid, and its MSL and HLSL do not
//! compile. So in our templates, `alias` works as a macro does.

/// `wgsl` with each `alias NAME = TYPE;` removed, and the type written wherever the name was.
/// A declaration must be a whole line, with no indentation.
pub fn expand(wgsl: &str) -> String {
    let aliases: Vec<(&str, &str)> = wgsl.lines().filter_map(declaration).collect();
    let mut expanded = String::with_capacity(wgsl.len());
    for line in wgsl.split_inclusive('\n').filter(|line| declaration(line).is_none()) {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        substitute(code, &aliases, &mut expanded);
        expanded.push_str(comment);
    }
    expanded
}

/// The name and the type, if this line declares an alias.
fn declaration(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("alias ")?.trim_end().strip_suffix(';')?.split_once(" = ")
}

fn substitute(code: &str, aliases: &[(&str, &str)], output: &mut String) {
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
    for piece in code.split_inclusive(ends_word) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(ends_word).len());
        match aliases.iter().find(|(name, _)| *name == word) {
            Some((_, ty)) => substitute(ty, aliases, output),
            None => output.push_str(word),
        }
        output.push_str(separator);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn aliases_nest_and_leave_longer_names_and_comments_alone() {
        let wgsl =
            "var a: Pair; // A Pair.\nalias Pair = vec2<Sum>;\r\nalias Sum = f32;\nvar Sums: Sum;";
        assert_eq!(super::expand(wgsl), "var a: vec2<f32>; // A Pair.\nvar Sums: f32;");
    }
}
