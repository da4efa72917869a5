//! Arithmetic on several genes at once.
//!
//! Inside a `#[multiversion(targets = "simd")]` function, each operation becomes a few vector
//! instructions. Lanes never mix, except in [`Lanes::sum`], [`Lanes::largest`] and
//! [`Lanes::is_zero`].

use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign};

use super::vector;

/// The number of values in [`Lanes`].
pub const LANES: usize = 16;

/// Call this in a long loop over [`Lanes`]. It costs nothing, and stops the compiler from making
/// vectors across the loop's steps, which takes gathers and is several times slower.
#[inline(always)]
pub fn one_at_a_time() {
    std::hint::black_box(());
}

/// Between one and `N` genes, with the last repeated to fill a batch.
#[inline(always)]
pub fn batch<const N: usize>(genes: &[usize]) -> [usize; N] {
    std::array::from_fn(|lane| genes[lane.min(genes.len() - 1)])
}

/// The lanes that an expression in `$lane` gives. A closure might not be inlined, and would then
/// miss the instructions chosen at run time.
macro_rules! each {
    ($lane:ident => $value:expr) => {{
        let mut result = Self::ZERO;
        for $lane in 0..Self::WIDTH {
            result.0[$lane] = $value;
        }
        result
    }};
}

macro_rules! operator {
    ($Lanes:ident $number:ty, $Trait:ident $method:ident $(, $Assign:ident $assign:ident)?) => {
        impl<T: Into<$Lanes>> $Trait<T> for $Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                let other = other.into();
                each!(lane => self.0[lane].$method(other.0[lane]))
            }
        }

        impl $Trait<$Lanes> for $number {
            type Output = $Lanes;

            #[inline(always)]
            fn $method(self, other: $Lanes) -> $Lanes {
                $Lanes::from(self).$method(other)
            }
        }

        $(impl<T: Into<$Lanes>> $Assign<T> for $Lanes {
            #[inline(always)]
            fn $assign(&mut self, other: T) {
                *self = self.$method(other);
            }
        })?
    };
}

/// Defines a type of lanes, with methods for the listed functions of [`vector`].
macro_rules! lanes {
    ($(#[$doc:meta])* $Lanes:ident [$number:ty; $width:expr] $($method:ident: $function:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(align(64))]
        pub struct $Lanes(pub [$number; $width]);

        impl $Lanes {
            /// The number of lanes.
            pub const WIDTH: usize = $width;
            /// 0 in every lane.
            pub const ZERO: Self = Self([0.0; $width]);
            /// 1 in every lane.
            pub const ONE: Self = Self([1.0; $width]);

            /// The lanes that `value` gives.
            #[inline(always)]
            pub fn from_fn(mut value: impl FnMut(usize) -> $number) -> Self {
                each!(lane => value(lane))
            }

            /// Values in batches; the last batch is filled up with `padding`.
            pub fn pack(values: &[$number], padding: $number) -> Vec<Self> {
                let batch = |some: &[$number]| Self::from_fn(|lane| some.get(lane).copied().unwrap_or(padding));
                values.chunks($width).map(batch).collect()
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

            $(
                #[doc = concat!("See [`vector::", stringify!($function), "`].")]
                #[inline(always)]
                pub fn $method(self) -> Self {
                    each!(lane => vector::$function(self.0[lane]))
                }
            )+

            /// The magnitude of `self` with the sign of `sign`.
            #[inline(always)]
            pub fn copysign(self, sign: Self) -> Self {
                each!(lane => self.0[lane].copysign(sign.0[lane]))
            }

            /// The sum over the lanes.
            #[inline(always)]
            pub fn sum(self) -> $number {
                // Seeing through the sum, the compiler would split the vectors that lead to it.
                let (mut sums, mut half) = (std::hint::black_box(self).0, $width / 2);
                while half > 0 {
                    for lane in 0..half {
                        sums[lane] += sums[lane + half];
                    }
                    half /= 2;
                }
                sums[0]
            }

            /// The largest lane.
            #[inline(always)]
            pub fn largest(self) -> $number {
                self.0.into_iter().fold(<$number>::NEG_INFINITY, <$number>::max)
            }

            /// The dot product in each lane.
            #[inline(always)]
            pub fn dot(a: &[Self], b: &[impl Into<Self> + Copy]) -> Self {
                let mut sum = Self::ZERO;
                for (&a, &b) in a.iter().zip(b) {
                    sum = a.mul_add(b, sum);
                    one_at_a_time();
                }
                sum
            }

            /// Adds `factor` times each of `values` to `sums`.
            #[inline(always)]
            pub fn add_multiple(sums: &mut [Self], factor: Self, values: &[impl Into<Self> + Copy]) {
                for (sum, &value) in sums.iter_mut().zip(values) {
                    *sum = factor.mul_add(value, *sum);
                    one_at_a_time();
                }
            }

            /// Whether every lane is 0.
            #[inline(always)]
            pub fn is_zero(self) -> bool {
                self.0.iter().fold(true, |all, &lane| all & (lane == 0.0))
            }
        }

        impl From<$number> for $Lanes {
            #[inline(always)]
            fn from(value: $number) -> Self {
                Self([value; $width])
            }
        }

        impl Index<usize> for $Lanes {
            type Output = $number;

            #[inline(always)]
            fn index(&self, lane: usize) -> &$number {
                &self.0[lane]
            }
        }

        impl IndexMut<usize> for $Lanes {
            #[inline(always)]
            fn index_mut(&mut self, lane: usize) -> &mut $number {
                &mut self.0[lane]
            }
        }

        impl Neg for $Lanes {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                each!(lane => -self.0[lane])
            }
        }

        operator!($Lanes $number, Add add, AddAssign add_assign);
        operator!($Lanes $number, Sub sub, SubAssign sub_assign);
        operator!($Lanes $number, Mul mul, MulAssign mul_assign);
        operator!($Lanes $number, Div div);
    };
}

lanes! {
    /// One number per gene. An `f64` operand stands for itself in every lane.
    ///
    /// ```
    /// use cohortde_core::math::lanes::Lanes;
    /// let x = Lanes::from_fn(|lane| lane as f64);
    /// assert_eq!((1.0 + x * x).min(10.0).0[..5], [1.0, 2.0, 5.0, 10.0, 10.0]);
    /// ```
    Lanes [f64; LANES] exp: exp, ln: ln, ln_1p: ln_1p, ln_gamma: ln_gamma, digamma: digamma
}

lanes! {
    /// Half as many lanes, for formulas that keep many values in registers.
    Doubles [f64; 8] exp: exp, ln: ln, ln_1p: ln_1p, ln_gamma: ln_gamma
}

lanes! {
    /// Lanes of single precision.
    Singles [f32; LANES] exp: exp_single, ln: ln_single, ln_1p: ln_1p_single
}

impl Lanes {
    /// The nearest values in single precision.
    #[inline(always)]
    pub fn narrow(self) -> Singles {
        Singles::from_fn(
            #[inline(always)]
            |lane| self.0[lane] as f32,
        )
    }
}

impl Singles {
    /// The same values in double precision.
    #[inline(always)]
    pub fn wide(self) -> Lanes {
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.0[lane].into(),
        )
    }
}

/// The dot product in single precision, summed lane by lane.
#[inline(always)]
pub fn dot_singles(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks(), b.as_chunks());
    // Two sums take turns, so that neither waits for the other.
    let mut sums = [Singles::ZERO; 2];
    for (&a, &b) in a.iter().zip(b) {
        sums = [sums[1], Singles(a).mul_add(Singles(b), sums[0])];
        one_at_a_time();
    }
    a_rest.iter().zip(b_rest).fold((sums[0] + sums[1]).sum(), |sum, (a, b)| sum + a * b)
}
