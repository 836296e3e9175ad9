//! Works out WGSL's constant expressions of `bool`, `u32` and `vec2u`. naga could, but would then be most of
//! a web program's download.

/// A `vec2u`. A scalar is in both components, and a `bool` is 0 or 1.
pub type Value = [u32; 2];

type Operation = fn(u32, u32) -> Option<u32>;

/// The binary operators, and how tightly each binds. Each comes before those that it starts with.
const OPERATORS: [(&str, u8, Operation); 18] = [
    ("||", 1, |x, y| Some(x | y)),
    ("&&", 2, |x, y| Some(x & y)),
    ("|", 3, |x, y| Some(x | y)),
    ("^", 3, |x, y| Some(x ^ y)),
    ("&", 3, |x, y| Some(x & y)),
    ("<<", 5, u32::checked_shl),
    (">>", 5, u32::checked_shr),
    ("==", 4, |x, y| Some((x == y).into())),
    ("!=", 4, |x, y| Some((x != y).into())),
    ("<=", 4, |x, y| Some((x <= y).into())),
    (">=", 4, |x, y| Some((x >= y).into())),
    ("<", 4, |x, y| Some((x < y).into())),
    (">", 4, |x, y| Some((x > y).into())),
    ("+", 6, u32::checked_add),
    ("-", 6, u32::checked_sub),
    ("*", 7, u32::checked_mul),
    ("/", 7, u32::checked_div),
    ("%", 7, u32::checked_rem),
];

/// `constant` gives the value of a name. There is no value if `text` needs any other type or function, or
/// if it overflows.
pub fn evaluate(text: &str, constant: &dyn Fn(&str) -> Option<Value>) -> Option<Value> {
    let mut parser = Parser { rest: text, constant };
    parser.expression(0).filter(|_| parser.rest.trim().is_empty())
}

struct Parser<'a> {
    rest: &'a str,
    constant: &'a dyn Fn(&str) -> Option<Value>,
}

impl<'a> Parser<'a> {
    /// Reads on while operators bind tighter than `floor`.
    fn expression(&mut self, floor: u8) -> Option<Value> {
        let mut left = self.operand()?;
        loop {
            let next = OPERATORS.iter().find(|(it, ..)| self.rest.trim_start().starts_with(it));
            let Some(&(symbol, binding, operation)) = next.filter(|next| next.1 > floor) else {
                return Some(left);
            };
            self.take(symbol);
            let right = self.expression(binding)?;
            left = [operation(left[0], right[0])?, operation(left[1], right[1])?];
        }
    }

    fn operand(&mut self) -> Option<Value> {
        if self.take("!") {
            return Some(self.operand()?.map(|it| it ^ 1));
        }
        let value = if self.take("(") { self.closed_by(")")? } else { self.word_or_call()? };
        let component = if self.take(".x") {
            0
        } else if self.take(".y") {
            1
        } else if self.take("[") {
            self.closed_by("]")?[0]
        } else {
            return Some(value);
        };
        Some([*value.get(component as usize)?; 2])
    }

    fn word_or_call(&mut self) -> Option<Value> {
        let word = self.word();
        if self.take("(") {
            let mut arguments = vec![self.expression(0)?];
            while self.take(",") {
                arguments.push(self.expression(0)?);
            }
            return call(word, &arguments).filter(|_| self.take(")"));
        }
        let number = match word.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits.trim_end_matches('u'), 16),
            None => word.trim_end_matches('u').parse(),
        };
        match (word, number) {
            ("false", _) => Some([0; 2]),
            ("true", _) => Some([1; 2]),
            (_, Ok(number)) => {
                // A float with no fraction may be on its way into `u32()`.
                self.take(".0");
                Some([number; 2])
            }
            _ => (self.constant)(word),
        }
    }

    fn closed_by(&mut self, bracket: &str) -> Option<Value> {
        self.expression(0).filter(|_| self.take(bracket))
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        &text[..text.len() - self.rest.len()]
    }

    /// Moves past `token` if it comes next.
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

fn call(function: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (function, arguments) {
        ("u32" | "i32", &[x]) => x,
        ("vec2u", &[x, y]) => [x[0], y[0]],
        ("min", &[x, y]) => [0, 1].map(|i| x[i].min(y[i])),
        ("max", &[x, y]) => [0, 1].map(|i| x[i].max(y[i])),
        ("select", &[no, yes, condition]) => {
            [0, 1].map(|i| if condition[i] == 0 { no[i] } else { yes[i] })
        }
        ("countLeadingZeros", &[x]) => x.map(u32::leading_zeros),
        ("countTrailingZeros", &[x]) => x.map(u32::trailing_zeros),
        _ => return None,
    })
}
