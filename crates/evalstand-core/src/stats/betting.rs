//! [`Bet`]: a test that stays valid however often it is looked at.

/// Shares of the largest safe stake. Averaging over them saves guessing the size of the drop.
const STAKES: [f64; 6] = [0.05, 0.15, 0.3, 0.5, 0.7, 0.9];

/// A running bet that scores fell by more than a tolerance. If they did not, the bet is at best fair,
/// and by Ville's inequality its wealth ever reaches 1/α with a chance of at most α.
#[derive(Clone, Debug)]
pub(crate) struct Bet {
    tolerance: f64,
    /// Logarithms, so that a long losing streak does not round to nothing for good.
    log_wealth: [f64; STAKES.len()],
}

impl Bet {
    pub fn new(tolerance: f64) -> Self {
        Self { tolerance, log_wealth: [0.0; STAKES.len()] }
    }

    /// Settles the bet on one case's `difference`, from −1 to 1.
    pub fn observe(&mut self, difference: f64) {
        let payoff = (-difference - self.tolerance) / (1.0 + self.tolerance);
        for (log_wealth, stake) in self.log_wealth.iter_mut().zip(STAKES) {
            *log_wealth += (stake * payoff).ln_1p();
        }
    }

    /// What a starting wealth of 1 has become.
    pub fn wealth(&self) -> f64 {
        self.log_wealth.iter().map(|log_wealth| log_wealth.exp()).sum::<f64>() / STAKES.len() as f64
    }
}
