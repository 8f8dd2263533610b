//! [`Bet`]: a test that stays valid however often it is looked at, and [`Urn`]: such a test of a finite sum.

use super::DUST;

/// Shares of the largest safe stake. Averaging over them saves guessing the size of the effect.
const STAKES: [f64; 6] = [0.1, 0.3, 0.45, 0.6, 0.75, 0.9];
/// Wealth stays between this and its inverse, so that no streak rounds it to nothing or to infinity for good.
const POOREST: f64 = 1e-200;
/// Cases whose earlier values round to the same quarter are predicted alike, and so are those with none.
const CELLS: usize = 6;
/// How many cases the first guess of a cell counts for.
const GUESS_WEIGHT: f64 = 3.0;

/// A running bet that payoffs are positive on average. If they are not, the bet is at best fair, and by
/// Ville's inequality its wealth ever reaches 1/α with a chance of at most α.
#[derive(Clone, Debug)]
pub(crate) struct Bet([f64; STAKES.len()]);

impl Default for Bet {
    fn default() -> Self {
        Self([1.0; STAKES.len()])
    }
}

impl Bet {
    /// Settles the bet on one `payoff`, which cannot have been under −1.
    pub fn observe(&mut self, payoff: f64) {
        for (wealth, stake) in self.0.iter_mut().zip(STAKES) {
            *wealth = (*wealth * (1.0 + stake * payoff)).clamp(POOREST, 1.0 / POOREST);
        }
    }

    /// What a starting wealth of 1 has become.
    pub fn wealth(&self) -> f64 {
        self.0.iter().sum::<f64>() / STAKES.len() as f64
    }
}

/// What is known of a case before it runs.
#[derive(Clone, Copy)]
pub(crate) struct Lot {
    /// The value, on the scale of 0 to 1, that it should reach.
    pub bar: f64,
    /// Its value in an earlier run.
    pub earlier: Option<f64>,
}

/// Bets on whether known cases, drawn without replacement, fall short of their bars in sum.
/// A case that gives no value falls short by 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Urn {
    cells: [Cell; CELLS],
    /// The shortfall so far, and the least and the most that the rest can add.
    sum: f64,
    rest: [f64; 2],
    short: Bet,
    enough: Bet,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    cases: f64,
    /// The shortfall of its cases, were they to do as they did before.
    guessed: f64,
    range: [f64; 2],
    drawn: f64,
    sum: f64,
}

impl Lot {
    fn cell(self) -> usize {
        self.earlier.map_or(CELLS - 1, |value| (value * 4.0).round() as usize)
    }

    fn range(self) -> [f64; 2] {
        [(self.bar - 1.0).min(0.0), self.bar.max(0.0)]
    }
}

impl Cell {
    fn prediction(&self) -> f64 {
        (self.sum + GUESS_WEIGHT * self.guessed / self.cases) / (self.drawn + GUESS_WEIGHT)
    }
}

impl Urn {
    /// Puts a case in. All are put in before any is drawn.
    pub fn add(&mut self, lot: Lot) {
        let (cell, [low, high]) = (&mut self.cells[lot.cell()], lot.range());
        cell.cases += 1.0;
        cell.guessed += lot.earlier.map_or(0.0, |value| lot.bar - value);
        cell.range = [cell.range[0].min(low), cell.range[1].max(high)];
        self.rest = [self.rest[0] + low, self.rest[1] + high];
    }

    /// Takes a case out. Only one that `is_random` among those left is bet on.
    pub fn take(&mut self, lot: Lot, value: Option<f64>, is_random: bool) {
        let (shortfall, [low, high]) = (value.map_or(0.0, |value| lot.bar - value), lot.range());
        if is_random {
            self.settle(shortfall - self.cells[lot.cell()].prediction());
        }
        let cell = &mut self.cells[lot.cell()];
        (cell.drawn, cell.sum) = (cell.drawn + 1.0, cell.sum + shortfall);
        self.sum += shortfall;
        self.rest = [self.rest[0] - low, self.rest[1] - high];
    }

    /// The mean prediction of the rest, plus the `surprise` of one of them, is unbiased however poor the
    /// predictions are.
    fn settle(&mut self, surprise: f64) {
        let (mut left, mut predicted, mut least, mut most) = (0.0, 0.0, f64::MAX, f64::MIN);
        for cell in self.cells.iter().filter(|cell| cell.drawn < cell.cases) {
            let (cases, prediction) = (cell.cases - cell.drawn, cell.prediction());
            (left, predicted) = (left + cases, predicted + cases * prediction);
            (least, most) = (least.min(cell.range[0] - prediction), most.max(cell.range[1] - prediction));
        }
        let lead = (predicted + self.sum) / left;
        if lead + least < -DUST {
            self.short.observe((lead + surprise) / -(lead + least));
        }
        if lead + most > DUST {
            self.enough.observe(-(lead + surprise) / (lead + most));
        }
    }

    /// The wealth of the bet that the whole falls short. It is infinite once nothing else can happen.
    pub fn wealth_on_short(&self) -> f64 {
        if self.sum + self.rest[0] > 0.0 { f64::INFINITY } else { self.short.wealth() }
    }

    /// The same, of the bet that it does not.
    pub fn wealth_on_enough(&self) -> f64 {
        if self.sum + self.rest[1] <= 0.0 { f64::INFINITY } else { self.enough.wealth() }
    }
}
