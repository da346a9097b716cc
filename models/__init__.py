"""Features, learners, uncertainty, selection and stopping: arrays in, arrays out."""
