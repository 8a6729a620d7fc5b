MNI Tag Point File
Volumes = 2;
% A comment
Points =
 1 2 3 4 5 6 1.0 2 3 "a b"
 -1 2e1 3 4 5 6 word;
