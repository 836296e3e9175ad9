//! Finding and replacing the names in a line of WGSL.

/// The words of `code` that could name a declaration, and where each starts. Members, attributes and
/// numbers are left out.
pub fn names(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter_map(move |word| {
        let start = next;
        next += word.len() + 1;
        let is_name = word.starts_with(|c: char| c.is_ascii_alphabetic())
            && !code[..start].ends_with(['.', '@']);
        is_name.then_some((start, word))
    })
}

/// `code`, with each name for which `replacement` gives something replaced by that.
pub fn replace_names(code: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let (mut replaced, mut copied) = (String::with_capacity(code.len()), 0);
    for (start, name) in names(code) {
        if let Some(new) = replacement(name) {
            replaced += &code[copied..start];
            replaced += &new;
            copied = start + name.len();
        }
    }
    replaced + &code[copied..]
}

/// What `name` is called from outside `namespace`. The prefix takes the name's own case.
pub fn qualified(namespace: &str, name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_lowercase()) {
        [namespace, name].join("_")
    } else if name.contains(|c: char| c.is_ascii_lowercase()) {
        let capitalised = |part: &str| part[..1].to_ascii_uppercase() + &part[1..];
        String::from_iter(namespace.split('_').map(capitalised)) + name
    } else {
        [&namespace.to_ascii_uppercase(), name].join("_")
    }
}
