//! The epilogue on intervals: every value that a right kernel could give. An interval follows an
//! error through any chain, across the steps of `round` and of comparisons too.

use std::f64::consts::{PI, SQRT_2};
use std::fmt;

use smallvec::{SmallVec, smallvec};
use wgemm::{BinaryOp, DType, Gate, PostOp};

use super::{EPSILON, element};

/// The numbers from `low` to `high`, none if those are out of order, and perhaps NaN.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    low: f64,
    high: f64,
    nan: bool,
}

/// Intervals that are kept apart, where their hull would allow everything.
#[derive(Clone, Debug)]
pub struct Allowed(SmallVec<[Interval; 2]>);

/// Prints a number of any size briefly.
pub struct Shown(pub f64);

/// It stands for a zero that has a sign.
const SIGNED_ZERO: f64 = f64::MIN_POSITIVE;

impl From<Interval> for Allowed {
    fn from(interval: Interval) -> Self {
        Self(smallvec![interval])
    }
}

impl Allowed {
    pub fn contains(&self, value: f64) -> bool {
        self.0.iter().any(|interval| interval.contains(value))
    }

    pub fn middle(&self) -> f64 {
        self.0[0].middle()
    }

    /// The least and the greatest magnitude, where NaN counts as infinite.
    pub fn magnitudes(&self) -> [f64; 2] {
        self.0.iter().fold(
            [f64::INFINITY, 0.0],
            |[least, greatest], &Interval { low, high, nan }| {
                let farthest = if nan { f64::INFINITY } else { high.max(-low) };
                [least.min(low.max(-high).max(0.0)), greatest.max(farthest)]
            },
        )
    }

    pub fn map(self, f: impl Fn(Interval) -> Interval) -> Self {
        Self(self.0.into_iter().map(f).collect())
    }

    /// The sum of any of these values and any of those, rounded once.
    pub fn plus_any(self, other: Self) -> Self {
        let [a, b] =
            [self, other].map(|it| it.0.into_iter().fold(Interval::NOTHING, Interval::hull));
        let [low, high] = [a.low + b.low, a.high + b.high];
        let error = EPSILON
            * [a.low, a.high, b.low, b.high]
                .iter()
                .filter(|it| it.is_finite())
                .map(|it| it.abs())
                .sum::<f64>();
        let mut sum = Interval::around(low, error).hull(Interval::around(high, error));
        // Infinities of opposite signs give NaN, and otherwise leave that side open.
        sum.nan |= a.nan || b.nan || (a.low + b.high).is_nan() || (a.high + b.low).is_nan();
        sum.into()
    }

    /// The product of any of these values and any of those, rounded once.
    fn times_any(self, other: Self) -> Self {
        let factors = other.0.into_iter().fold(Interval::NOTHING, Interval::hull);
        let points = [factors.low, factors.high, 0.0, f64::NAN]
            .into_iter()
            .filter(|&it| factors.contains(it));
        let times = |x: Interval, factor: f64| x.map(0.0, |x| binary(BinaryOp::Mul, x, factor));
        self.map(|x| {
            points.clone().map(|factor| times(x, factor)).fold(Interval::NOTHING, Interval::hull)
        })
    }

    /// What these gates make of those up values.
    pub fn gating(self, gate: Gate, up: Self) -> Self {
        match gate {
            Gate::Plain(activation) => self.post_op(&activation.into(), 0.0).times_any(up),
            Gate::Clamped { alpha, limit } => {
                let gates = self.post_op(&PostOp::Clip(f32::NEG_INFINITY, limit), 0.0);
                let up =
                    up.post_op(&PostOp::Clip(-limit, limit), 0.0).map(|x| x.plus(1.0, EPSILON));
                gates.post_op(&PostOp::Swish(alpha), 0.0).times_any(up)
            }
            _ => unimplemented!("the reference lacks {gate:?}"),
        }
    }

    /// A function that does not turn, and takes a few steps on numbers under 16.
    pub fn function(self, f: impl Fn(f64) -> f64) -> Self {
        self.map(|x| x.map(0.0, |x| (f(x), 8.0 * EPSILON * (f(x).abs() + 16.0))))
    }

    /// An element-wise or binary post-op, the latter with its operand `t`.
    pub fn post_op(self, op: &PostOp, t: f64) -> Self {
        match *op {
            PostOp::Binary(op, _) => self.map(|x| x.map(t, |x| binary(op, x, t))),
            PostOp::Gradient(activation, _) => self.times_any(slopes(&activation.into(), t).into()),
            // A negative power has a pole at zero, so the two sides go on apart.
            PostOp::Pow(_, power) if power < 0.0 => {
                let sides = Self(self.0.into_iter().flat_map(Interval::sides_of_zero).collect());
                sides.map(|x| x.map(0.0, |x| element_wise(op, x)))
            }
            _ => self.map(|x| x.map(turning_point(op), |x| element_wise(op, x))),
        }
    }

    /// After conversion to nearest even. A type with no NaN stores zero for one.
    pub fn stored_as(mut self, dtype: DType) -> Self {
        if (dtype.integer_range().is_some() || dtype == DType::F4E2M1) && self.contains(f64::NAN) {
            self.0.push(Interval::around(0.0, 0.0));
        }
        self.map(|interval| interval.stored_as(dtype))
    }
}

impl Interval {
    const NOTHING: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, nan: false };

    /// What f32 can make of `value` with this error: small values may flush, and large ones overflow.
    pub fn around(value: f64, error: f64) -> Self {
        if value.is_nan() {
            return Self { nan: true, ..Self::NOTHING };
        }
        let flushes = value != 0.0 && value.abs() < f32::MIN_POSITIVE.into();
        let error = if value.is_infinite() {
            0.0
        } else if flushes {
            error + value.abs()
        } else {
            error
        };
        let overflow = |x: f64| if (x as f32).is_infinite() { x * f64::INFINITY } else { x };
        Self { low: overflow(value - error), high: overflow(value + error), nan: false }
    }

    fn contains(&self, value: f64) -> bool {
        if value.is_nan() { self.nan } else { (self.low..=self.high).contains(&value) }
    }

    fn middle(&self) -> f64 {
        self.low.midpoint(self.high)
    }

    pub fn plus(self, term: f64, epsilon: f64) -> Self {
        self.map(0.0, |x| (x + term, 2.0 * epsilon * (x.abs() + term.abs())))
    }

    pub fn divided(self, divisor: f64) -> Self {
        self.map(0.0, |x| (x / divisor, 6.0 * EPSILON * (x / divisor).abs()))
    }

    /// Its parts above and below zero. A zero may have either sign.
    fn sides_of_zero(self) -> Vec<Self> {
        if !self.contains(0.0) {
            return vec![self];
        }
        vec![
            Self { low: SIGNED_ZERO, high: self.high.max(SIGNED_ZERO), ..self },
            Self { low: self.low.min(-SIGNED_ZERO), high: -SIGNED_ZERO, ..self },
        ]
    }

    fn stored_as(self, dtype: DType) -> Self {
        let convert = |x: f64| element::stored(dtype, x);
        Self { low: convert(self.low), high: convert(self.high), ..self }
    }

    /// The hull of `f`, which gives a value and its error, at the ends and wherever it may turn.
    fn map(self, special: f64, f: impl Fn(f64) -> (f64, f64)) -> Self {
        let points = [self.low, self.high, self.middle(), 0.0, special, f64::NAN];
        let values = points.into_iter().filter(|&x| self.contains(x)).map(f);
        values.map(|(value, error)| Self::around(value, error)).fold(Self::NOTHING, Self::hull)
    }

    fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            nan: self.nan || other.nan,
        }
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.low.total_cmp(&self.high) {
            std::cmp::Ordering::Less => {
                write!(f, "from {} to {}", Shown(self.low), Shown(self.high))
            }
            std::cmp::Ordering::Equal => write!(f, "{}", Shown(self.low)),
            std::cmp::Ordering::Greater => f.write_str("NaN"),
        }
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Interval::to_string)).join(", or "))
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_moderate = self.0 == 0.0 || (1e-4..1e10).contains(&self.0.abs());
        if is_moderate { write!(f, "{}", self.0) } else { write!(f, "{:e}", self.0) }
    }
}

fn binary(op: BinaryOp, x: f64, t: f64) -> (f64, f64) {
    let rounded = |value: f64| {
        (
            value,
            2.0 * EPSILON
                * (value.abs()
                    + if matches!(op, BinaryOp::Add | BinaryOp::Sub) {
                        t.abs() + x.abs()
                    } else {
                        2.0 * value.abs()
                    }),
        )
    };
    let test = |holds: bool| (f64::from(holds), 0.0);
    match op {
        BinaryOp::Add => rounded(x + t),
        BinaryOp::Sub => rounded(x - t),
        BinaryOp::Mul => rounded(x * t),
        BinaryOp::Div => rounded(x / t),
        BinaryOp::Prelu => rounded(if x > 0.0 { x } else { x * t }),
        BinaryOp::Min => (if t < x || t.is_nan() { t } else { x }, 0.0),
        BinaryOp::Max => (if t > x || t.is_nan() { t } else { x }, 0.0),
        BinaryOp::Ge => test(x >= t),
        BinaryOp::Gt => test(x > t),
        BinaryOp::Le => test(x <= t),
        BinaryOp::Lt => test(x < t),
        BinaryOp::Eq => test(x == t),
        BinaryOp::Ne => test(x != t),
        _ => unimplemented!("the reference lacks {op:?}"),
    }
}

/// An activation's slopes on both sides of `t`, by differences.
fn slopes(op: &PostOp, t: f64) -> Interval {
    let step = 1e-6 * t.abs().max(1.0);
    let [left, right] = [-step, step].map(|step| {
        let slope = (element_wise(op, t + step).0 - element_wise(op, t).0) / step;
        Interval::around(slope, 1e-5 * (1.0 + slope.abs()))
    });
    left.hull(right)
}

/// Where a function that dips below zero is least. The others turn only at zero, if at all.
fn turning_point(op: &PostOp) -> f64 {
    match *op {
        PostOp::Gelu | PostOp::GeluTanh => -0.752,
        PostOp::Mish => -1.1924,
        PostOp::Swish(a) => -1.27846 / f64::from(a),
        PostOp::HardSwish(a, b) => -0.5 * f64::from(b) / f64::from(a),
        _ => 0.0,
    }
}

/// A function's value, and how far f32 arithmetic and a GPU's `exp` and `log` may be from it.
fn element_wise(op: &PostOp, x: f64) -> (f64, f64) {
    const APPROXIMATE: f64 = 4e-6;
    let exact = |value: f64| (value, 0.0);
    let rounded = |value: f64| (value, 4.0 * EPSILON * value.abs());
    // `scale` is the size of the numbers on the way to the value.
    let near = |value: f64, scale: f64| (value, APPROXIMATE * (value.abs() + 0.25 * scale.abs()));
    let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
    let softplus = |x: f64| if x > 40.0 { x } else { x.exp().ln_1p() };
    let line = |a: f32, b: f32| {
        (
            f64::from(a) * x + f64::from(b),
            2.0 * EPSILON * ((f64::from(a) * x).abs() + f64::from(b).abs()),
        )
    };
    match *op {
        PostOp::Relu => exact(if x < 0.0 { 0.0 } else { x }),
        PostOp::Abs => exact(x.abs()),
        PostOp::Round => exact(x.round_ties_even()),
        PostOp::Clip(..) if x.is_nan() => exact(x),
        PostOp::Clip(a, b) => exact(x.max(a.into()).min(b.into())),
        PostOp::LeakyRelu(a) => rounded(if x > 0.0 { x } else { f64::from(a) * x }),
        PostOp::Square => rounded(x * x),
        PostOp::Linear(a, b) => line(a, b),
        PostOp::HardSigmoid(a, b) => (line(a, b).0.clamp(0.0, 1.0), line(a, b).1.min(1.0)),
        PostOp::HardSwish(a, b) => {
            (x * line(a, b).0.clamp(0.0, 1.0), x.abs() * (line(a, b).1.min(1.0) + EPSILON))
        }
        PostOp::Sqrt => near(x.sqrt(), 0.0),
        PostOp::Exp => near(x.exp(), x.clamp(-100.0, 100.0) * x.exp()),
        PostOp::Log => near(x.ln(), 1.0),
        PostOp::Tanh => near(x.tanh(), 1.0),
        PostOp::Logistic => near(logistic(x), 1.0),
        PostOp::Elu(a) => near(if x > 0.0 { x } else { f64::from(a) * x.exp_m1() }, a.into()),
        PostOp::Swish(a) => near(x * logistic(f64::from(a) * x), x),
        PostOp::Mish => near(x * softplus(x).tanh(), x),
        PostOp::Gelu => near(0.5 * x * libm::erfc(-x / SQRT_2), x),
        PostOp::GeluTanh => {
            near(0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()), x)
        }
        PostOp::SoftRelu(a) => near(softplus(f64::from(a) * x) / f64::from(a), 1.0 / f64::from(a)),
        PostOp::Pow(a, b) => {
            let x = if x.abs() == SIGNED_ZERO { 0.0 * x } else { x };
            let value = f64::from(a) * x.powf(b.into());
            near(value, value * f64::from(b) * (1.0 + x.abs().ln().abs().min(100.0)))
        }
        _ => unimplemented!("the reference lacks {op:?}"),
    }
}
