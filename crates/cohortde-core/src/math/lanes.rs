//! Arithmetic on several genes at once.
//!
//! Inside a `#[multiversion(targets = "simd")]` function, each operation becomes a few vector
//! instructions. Lanes never mix, except in [`Lanes::sum`] and [`Lanes::largest`].

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use super::vector;

/// The number of values in [`Lanes`].
pub const LANES: usize = 16;

/// One number per gene. An `f64` operand stands for itself in every lane.
///
/// ```
/// use cohortde_core::math::lanes::Lanes;
/// let x = Lanes::from_fn(|lane| lane as f64);
/// assert_eq!((1.0 + x * x).min(10.0).0[..5], [1.0, 2.0, 5.0, 10.0, 10.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

/// The lanes that an expression in `$lane` gives. A closure might not be inlined, and would then
/// miss the instructions chosen at run time.
macro_rules! each {
    ($lane:ident => $value:expr) => {{
        let mut result = Lanes::ZERO;
        for $lane in 0..LANES {
            result.0[$lane] = $value;
        }
        result
    }};
}

impl Lanes {
    /// 0 in every lane.
    pub const ZERO: Self = Self([0.0; LANES]);
    /// 1 in every lane.
    pub const ONE: Self = Self([1.0; LANES]);

    /// The lanes that `value` gives.
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        each!(lane => value(lane))
    }

    /// Values in batches; the last batch is filled up with `padding`.
    pub fn pack(values: &[f64], padding: f64) -> Vec<Self> {
        let batch = |some: &[f64]| Self::from_fn(|lane| some.get(lane).copied().unwrap_or(padding));
        values.chunks(LANES).map(batch).collect()
    }

    /// `self * factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Into<Self>, term: impl Into<Self>) -> Self {
        let (factor, term) = (factor.into(), term.into());
        each!(lane => self.0[lane].mul_add(factor.0[lane], term.0[lane]))
    }

    /// `then` where `self` exceeds `bound`, and `otherwise` elsewhere, NaN included.
    #[inline(always)]
    pub fn if_above(
        self,
        bound: impl Into<Self>,
        then: impl Into<Self>,
        otherwise: impl Into<Self>,
    ) -> Self {
        let (bound, then, otherwise) = (bound.into(), then.into(), otherwise.into());
        each!(lane => if self.0[lane] > bound.0[lane] { then.0[lane] } else { otherwise.0[lane] })
    }

    /// The larger of the two; `floor` where `self` is NaN.
    #[inline(always)]
    pub fn max(self, floor: impl Into<Self>) -> Self {
        let floor = floor.into();
        self.if_above(floor, self, floor)
    }

    /// The smaller of the two; `cap` where `self` is NaN.
    #[inline(always)]
    pub fn min(self, cap: impl Into<Self>) -> Self {
        let cap = cap.into();
        cap.if_above(self, self, cap)
    }

    /// The absolute value.
    #[inline(always)]
    pub fn abs(self) -> Self {
        each!(lane => self.0[lane].abs())
    }

    /// The square.
    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    /// The square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        each!(lane => self.0[lane].sqrt())
    }

    /// A positive whole power.
    #[inline(always)]
    pub fn pow(self, exponent: u32) -> Self {
        let mut power = self;
        for bit in (0..exponent.max(1).ilog2()).rev() {
            power = power.squared();
            if exponent >> bit & 1 == 1 {
                power *= self;
            }
        }
        power
    }

    /// See [`vector::exp`].
    #[inline(always)]
    pub fn exp(self) -> Self {
        each!(lane => vector::exp(self.0[lane]))
    }

    /// See [`vector::ln`].
    #[inline(always)]
    pub fn ln(self) -> Self {
        each!(lane => vector::ln(self.0[lane]))
    }

    /// See [`vector::ln_gamma`].
    #[inline(always)]
    pub fn ln_gamma(self) -> Self {
        each!(lane => vector::ln_gamma(self.0[lane]))
    }

    /// The sum over the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.iter().sum()
    }

    /// The largest lane.
    #[inline(always)]
    pub fn largest(self) -> f64 {
        self.0.into_iter().fold(f64::NEG_INFINITY, f64::max)
    }
}

impl From<f64> for Lanes {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self([value; LANES])
    }
}

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        each!(lane => -self.0[lane])
    }
}

macro_rules! operator {
    ($Trait:ident $method:ident $(, $Assign:ident $assign:ident)?) => {
        impl<T: Into<Lanes>> $Trait<T> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                let other = other.into();
                each!(lane => self.0[lane].$method(other.0[lane]))
            }
        }

        impl $Trait<Lanes> for f64 {
            type Output = Lanes;

            #[inline(always)]
            fn $method(self, other: Lanes) -> Lanes {
                Lanes::from(self).$method(other)
            }
        }

        $(impl<T: Into<Lanes>> $Assign<T> for Lanes {
            #[inline(always)]
            fn $assign(&mut self, other: T) {
                *self = self.$method(other);
            }
        })?
    };
}

operator!(Add add, AddAssign add_assign);
operator!(Sub sub, SubAssign sub_assign);
operator!(Mul mul, MulAssign mul_assign);
operator!(Div div);
