HOURS = 100

train:
	sbatch --time $(HOURS):00:00 --wrap "python train.py"
