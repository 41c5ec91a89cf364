// Runs last, when every part is listening.
announce("corrected");
show(0, whole);
tryNextLink();
