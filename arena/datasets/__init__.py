"""Games as Minari datasets. Minari and h5py are optional, so they are imported only when one is written."""
