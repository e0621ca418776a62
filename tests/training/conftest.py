import pytest


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """PyTorch's other threads would spin, and disturb the tests that run in real time."""
    import torch

    torch.set_num_threads(1)
