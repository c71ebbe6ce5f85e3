//! A pod's deletion cost, and whose it is.

use std::sync::Arc;

use crate::pod::Pod;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeletionCost {
    #[default]
    None,
    /// Any value that Leeboard did not write.
    Application(i32),
    /// The pod's place in Leeboard's standing order.
    Standing(i32),
    /// Leeboard's mark on a victim, with the application's value to put back if the pod survives.
    Marked(Option<i32>),
}

impl DeletionCost {
    /// The cost of a marked pod: the lowest there is.
    pub const MARK: i32 = i32::MIN;

    /// Reads a pod's annotations: its cost, the cost that Leeboard last wrote, and the one that this replaced.
    pub fn from_annotations(cost: Option<i32>, written: Option<i32>, replaced: Option<i32>) -> Self {
        match cost {
            None => Self::None,
            Some(Self::MARK) if cost == written => Self::Marked(replaced),
            Some(value) if cost == written => Self::Standing(value),
            Some(value) => Self::Application(value),
        }
    }

    /// The inverse of [`Self::from_annotations`].
    pub fn to_annotations(self) -> [Option<i32>; 3] {
        match self {
            Self::None => [None; 3],
            Self::Application(value) => [Some(value), None, None],
            Self::Standing(value) => [Some(value), Some(value), None],
            Self::Marked(replaced) => [Some(Self::MARK), Some(Self::MARK), replaced],
        }
    }

    /// What the ReplicaSet sorts by.
    pub fn effective(self) -> i32 {
        self.to_annotations()[0].unwrap_or(0)
    }

    /// What the application asked for, if anything.
    pub fn of_application(self) -> Option<i32> {
        match self {
            Self::None | Self::Standing(_) => None,
            Self::Application(value) => Some(value),
            Self::Marked(replaced) => replaced,
        }
    }
}

/// A change of one pod's cost, valid only while the pod is at `version`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CostWrite {
    pub pod: Arc<str>,
    pub version: Box<str>,
    pub cost: DeletionCost,
}

impl CostWrite {
    pub(crate) fn new(pod: &Pod, cost: DeletionCost) -> Self {
        Self { pod: pod.name.clone(), version: pod.version.clone(), cost }
    }

    /// Takes Leeboard's mark off a pod that outlived it.
    pub fn unmark(pod: &Pod) -> Option<Self> {
        let DeletionCost::Marked(replaced) = pod.cost else { return None };
        pod.is_live().then(|| Self::new(pod, replaced.map_or(DeletionCost::None, DeletionCost::Application)))
    }
}
