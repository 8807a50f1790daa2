"""The hierarchical regularization of Rios et al. (2021), section 4.6."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag


class HierarchyLoss(nn.Module):
    """Regularizes a network's output rows toward embeddings of the codes and their neighbors.

    Parameters
    ----------
    links : bool tensor of shape (nodes, nodes)
        The adjacency matrix. Every node is linked to itself.
    node_of_class : list of int64 tensors
        For each task, the node of each class, or -1.
    task_nodes : bool tensor of shape (tasks, nodes)
        The nodes for which a task's label determines the target.
    offsets : int64 tensor of shape (nodes + 1,)
        The start of each node's description among the description words.
    embedding_dim, output_dim : int
        The sizes of a word vector and of a report embedding.
    """

    neighbors: Tensor
    task_nodes: Tensor
    offsets: Tensor
    class_offsets: Tensor

    def __init__(
        self,
        links: Tensor,
        node_of_class: Sequence[Tensor],
        task_nodes: Tensor,
        offsets: Tensor,
        embedding_dim: int,
        output_dim: int,
    ) -> None:
        super().__init__()
        nodes, class_counts = torch.cat(list(node_of_class)), [len(task) for task in node_of_class]
        self.register_buffer("neighbors", (links[nodes] & (nodes >= 0)[:, None]).float())
        self.register_buffer("task_nodes", task_nodes.float())
        self.register_buffer("offsets", offsets)
        self.register_buffer("class_offsets", torch.tensor([0, *class_counts[:-1]]).cumsum(0))
        self.code_vectors = nn.Parameter(0.1 * torch.randn(len(links), embedding_dim))
        self.projection = nn.Linear(embedding_dim, output_dim, bias=False)
        self.bias = nn.Parameter(torch.full((len(links),), -3.0))  # most targets are 0

    def embed_nodes(self, vectors: Tensor, words: Tensor) -> Tensor:
        """Return e, of shape (nodes, embedding_dim). The descriptions' `words` index `vectors`."""
        sums = embedding_bag(words, vectors, self.offsets[:-1], mode="sum")
        return (sums + self.code_vectors) / (self.offsets.diff() + 1)[:, None]

    def compute_matching_loss(
        self,
        node_vectors: Tensor,
        embeddings: Tensor,
        labels: Tensor,
        sample_weight: Tensor | None = None,
    ) -> Tensor:
        """Return CE2, summed over the reports and over the nodes of their labeled tasks."""
        is_labeled = (labels >= 0).float()
        linked = self.neighbors[labels.clamp(min=0) + self.class_offsets] * is_labeled[..., None]
        weight = (is_labeled @ self.task_nodes).clamp(max=1)
        return binary_cross_entropy_with_logits(
            embeddings @ self.projection.weight @ node_vectors.T + self.bias,  # h·c, without h
            linked.amax(dim=1),
            weight=weight if sample_weight is None else weight * sample_weight[:, None],
            reduction="sum",
        )

    def compute_penalty(self, node_vectors: Tensor, output_rows: Tensor) -> Tensor:
        """Return R: the sum of squared distances from each class's output row to its nodes."""
        nodes = self.projection(node_vectors)
        return (
            self.neighbors.sum(dim=1) @ output_rows.square().sum(dim=1)
            + self.neighbors.sum(dim=0) @ nodes.square().sum(dim=1)
            - 2 * (output_rows * (self.neighbors @ nodes)).sum()
        )
