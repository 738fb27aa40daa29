"""Kernel sums, densities, kernel PCA, diffusion maps, reduced sets and Gaussian processes."""

from sdpca.kernels.diffusion import DiffusionMap, ReducedSetDiffusionMap
from sdpca.kernels.gaussian_process import ReducedSetGPR
from sdpca.kernels.hebbian import HebbianPCA
from sdpca.kernels.nystrom import NystromKPCA
from sdpca.kernels.online_gp import OnlineGPR
from sdpca.kernels.pca import KernelPCA
from sdpca.kernels.reduced_pca import ReducedSetKPCA
from sdpca.kernels.reduced_set import ReducedSet, reduce_set
from sdpca.kernels.summation import KernelSum
from sdpca.kernels.sums.bandwidth import adaptive_bandwidths, likelihood_bandwidth, median_bandwidth
from sdpca.kernels.sums.density import knn_log_density, parzen_log_density
from sdpca.kernels.sums.hermite import fast_gauss_transform
from sdpca.kernels.validation import KernelWarning

__all__ = [
    "DiffusionMap",
    "HebbianPCA",
    "KernelPCA",
    "KernelSum",
    "KernelWarning",
    "NystromKPCA",
    "OnlineGPR",
    "ReducedSet",
    "ReducedSetDiffusionMap",
    "ReducedSetGPR",
    "ReducedSetKPCA",
    "adaptive_bandwidths",
    "fast_gauss_transform",
    "knn_log_density",
    "likelihood_bandwidth",
    "median_bandwidth",
    "parzen_log_density",
    "reduce_set",
]
