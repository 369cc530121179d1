"""The losses, and the interface that one's own implements."""

from tfnmt.models.objective import Batch, Loss, Objective, Step

__all__ = ["Batch", "Loss", "Objective", "Step"]
