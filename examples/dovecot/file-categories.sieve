# For a user's own script, or for all as sieve_after. Spam has been filed before either runs.
require ["fileinto", "mailbox"];

if header :is "X-Spam-Category" "newsletter" {
  fileinto :create "Newsletters";
} elsif header :is "X-Spam-Category" "receipt" {
  fileinto :create "Receipts";
}
