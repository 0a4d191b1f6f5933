"""Text to audio by latent diffusion (DiffCRNN, section 3.1)."""
