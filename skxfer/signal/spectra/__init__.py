"""Power, envelope and velocity spectra, with their lines and levels."""
